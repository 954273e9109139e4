"""Files that are written whole or not at all."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sdql.description import literal
from sdql.errors import Error


@contextmanager
def writing(path: str | Path) -> Iterator[Path]:
    """A temporary path of the same name, whose file replaces `path` if the block ends well."""
    shown = literal(str(path))
    try:
        # Resolved, so that a link is written through and not replaced.
        target = Path(path).expanduser().resolve()
        _check_target(target, shown)
        # A rename is atomic only within one file system, so the draft lies beside its target.
        with tempfile.TemporaryDirectory(prefix=".sdql-", dir=target.parent) as folder:
            draft = Path(folder, target.name)
            yield draft
            with draft.open("rb+") as written:
                os.fsync(written.fileno())  # Some disks admit to being full only here.
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise Error(f"cannot write {shown}: {error.strerror or error}") from None


def _check_target(target: Path, shown: str) -> None:
    if not target.parent.is_dir():
        folder = literal(str(target.parent))
        raise Error(f"cannot write {shown}: there is no folder {folder}", hint="create it first")
    if target.exists() and not target.is_file():
        raise Error(f"cannot write {shown}: it is a folder or a device", hint="name a file")
    if target.exists() and not os.access(target, os.W_OK):
        raise Error(f"cannot write {shown}: it is read-only", hint="choose another name")
