import sys

from sdql.shell.command import main

if __name__ == "__main__":
    sys.exit(main())
