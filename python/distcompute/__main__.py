"""`python -m distcompute ARGUMENTS` becomes the distcompute program."""

import os
import signal
import sys

from . import _paths

if __name__ == "__main__":
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and that would be inherited
    try:
        path = str(_paths.program())
        os.execv(path, [path, *sys.argv[1:]])
    except OSError as error:
        sys.exit(f"distcompute: error: {error}")
