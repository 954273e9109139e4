"""Draws the README's picture: python examples/readme_picture.py docs/images/gbsg2.png"""

import sys

import sdql

result = sdql.query("MINE SURVIVAL(time, cens = 1) FROM sdql_example('gbsg2')")
print(result)
result.plot().save(sys.argv[1], dpi=130)
