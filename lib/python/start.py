"""Starts the Python child. It needs Python 3.9 or later, and only its standard library."""

import sys

if sys.version_info < (3, 9):  # noqa: UP036
    sys.exit("tracebook needs Python 3.9 or later, not " + sys.version.split()[0] + ".")

# The package's folder may be read-only, and is no place for caches.
writes_no_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
sys.path.insert(0, __file__.rpartition("/")[0])

from _tracebook.serve import serve  # noqa: E402

sys.dont_write_bytecode = writes_no_bytecode
# As at Python's prompt, modules are found in the working folder.
sys.path[:] = ["", *(entry for entry in sys.path if entry != sys.path[0])]
sys.argv[:] = [""]
serve()
