"""Runs another tool in an environment of its own, since its needs may clash with SDQL's."""

from __future__ import annotations

import hashlib
import json
import os
import subprocess
import sys
import venv
from collections.abc import Sequence
from pathlib import Path
from typing import Any

PYSUBGROUP = ("pysubgroup==0.9.0", "numpy<2", "pandas<3", "pyarrow<21")


def peer_python(requirements: Sequence[str]) -> Path:
    """The interpreter of an environment with these requirements, made on first use."""
    key = hashlib.sha256(repr((sys.version, sorted(requirements))).encode()).hexdigest()[:16]
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    folder = cache / "sdql" / "peers" / key
    python = folder / ("Scripts" if os.name == "nt" else "bin") / "python"
    finished = folder / "requirements.txt"  # Written last, so a broken install starts afresh.
    if not finished.exists():
        print(f"installing {', '.join(requirements)} in {folder}", file=sys.stderr)
        venv.create(folder, clear=True, with_pip=True, symlinks=os.name != "nt")
        install = [python, "-m", "pip", "install", "--quiet", *requirements]
        subprocess.run(install, check=True, stdout=sys.stderr)
        finished.write_text("\n".join(requirements))
    return python


def run_in_peer(
    requirements: Sequence[str], script: Path, request: object, timeout: float | None = None
) -> Any:
    """The script reads the request as JSON on standard input, and prints its answer as JSON."""
    done = subprocess.run(
        [peer_python(requirements), "-I", script],
        input=json.dumps(request),
        stdout=subprocess.PIPE,
        text=True,
        check=True,
        timeout=timeout,
    )
    return json.loads(done.stdout)
