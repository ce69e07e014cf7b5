"""Makes `python -m evpipe` the evpipe command, for when the folder of scripts is not on the PATH."""

import os
import subprocess
import sys

from ._binary import find_binary

if __name__ == "__main__":
    command = [find_binary(), *sys.argv[1:]]
    if sys.platform == "win32":  # there, exec returns at once and loses the exit code
        sys.exit(subprocess.call(command))
    os.execv(command[0], command)
