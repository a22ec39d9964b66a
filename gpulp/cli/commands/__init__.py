"""One module for each command, which it defines as `command`.

`gpulp --help` imports them all, so they import NumPy and the rest of gpulp inside their functions.
"""
