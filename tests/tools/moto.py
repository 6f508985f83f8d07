#!/usr/bin/env python3
"""Installs the pinned mock of AWS, and prints the path of its server."""

import fcntl
import hashlib
import os
import subprocess
import sys
from pathlib import Path

PACKAGE = "moto[server]==5.2.7"


def main() -> None:
    base = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    pin = hashlib.sha256(f"{PACKAGE} {sys.version}".encode()).hexdigest()[:12]
    folder = base / "foregate-test-tools" / f"moto-{pin}"
    folder.mkdir(parents=True, exist_ok=True)
    programs = folder / "env" / "bin"
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "complete").exists():
            create = [sys.executable, "-m", "venv", "--clear", str(folder / "env")]
            install = [str(programs / "pip"), "install", "--quiet", "--no-compile", PACKAGE]
            for command in (create, install):
                subprocess.run(command, check=True, stdout=sys.stderr)
            (folder / "complete").touch()
    print(programs / "moto_server", flush=True)


if __name__ == "__main__":
    main()
