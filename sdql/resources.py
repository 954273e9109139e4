"""Finds grammar/ and stdlib/: inside the package once installed, beside it in a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
_HOME = _PACKAGE if (_PACKAGE / "grammar").is_dir() else _PACKAGE.parent

GRAMMAR = _HOME / "grammar" / "sdql.lark"
STDLIB = _HOME / "stdlib"
