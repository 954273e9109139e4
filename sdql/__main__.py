"""The `sdql` program: the command, in a process of its own."""

import gc
import sys

from sdql.shell.command import main

# Python would otherwise spend a third of a short run looking for garbage among the libraries that
# it has just imported, and again as it exits.
_OBJECTS_BETWEEN_COLLECTIONS = 1_000_000


def run() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    status = main()
    gc.freeze()
    sys.exit(status)


if __name__ == "__main__":
    run()
