#!/usr/bin/env python3
"""Becomes the program in the wheel's package, without the time that importing NumPy takes."""

import os
import signal
import sys
from importlib.machinery import PathFinder

package = PathFinder.find_spec("distcompute")
if package is None or package.origin is None:
    sys.exit("distcompute: error: its Python package is missing; install it again")
program = os.path.join(os.path.dirname(package.origin), "bin", "distcompute")
signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and that would be inherited
os.execv(program, [program, *sys.argv[1:]])
