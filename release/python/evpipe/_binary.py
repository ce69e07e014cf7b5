"""Finds the evpipe binary that was installed with this package."""

import os
import sys
import sysconfig
from pathlib import Path

from .results import Error


def find_binary() -> str:
    """Return the path of the binary: EVPIPE_BINARY if that is set, and else the one from this package's wheel.

    The PATH is not searched, since an evpipe there may be of another version.
    """
    if chosen := os.environ.get("EVPIPE_BINARY"):
        return os.path.abspath(chosen)
    packages = Path(os.path.abspath(__file__)).parents[1]
    folders = [packages / "bin"]  # pip install --target
    if packages.name in ("site-packages", "dist-packages"):  # a virtual environment, --user or --prefix
        if sys.platform == "win32":
            folders += [prefix / "Scripts" for prefix in list(packages.parents)[:2]]
        else:
            folders += [prefix / "bin" for prefix in list(packages.parents)[2:3]]
    folders.append(Path(sysconfig.get_path("scripts")))
    for folder in folders:
        binary = folder / ("evpipe.exe" if sys.platform == "win32" else "evpipe")
        if binary.is_file():
            return str(binary)
    raise Error(
        f"the evpipe binary is in none of {', '.join(map(str, folders))}; "
        "install the wheel again, or set EVPIPE_BINARY to the binary's path"
    )
