"""`python -m clipsay.backbones.export MODULE ARGUMENT FOLDER`, for as long as its input is open.

The last line of a failure is its cause.
"""

import errno
import json
import os
import shutil
import sys
from importlib import import_module
from pathlib import Path
from threading import Thread

from clipsay.backbones.export import CANNOT_WRITE
from clipsay.errors import first_line

job, argument, target = sys.argv[1:]


def end_with_parent(pipe: int) -> None:
    os.read(pipe, 1)
    shutil.rmtree(target, ignore_errors=True)
    os._exit(1)


def is_out_of_room(error: Exception) -> bool:
    """Not every library passes the error's number on."""
    is_full = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    return is_full or shutil.disk_usage(target).free < 1 << 20


# On Windows, loading a library hangs for as long as a thread is reading standard input itself.
parent = os.dup(0)
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
Thread(target=end_with_parent, args=[parent], daemon=True).start()
try:
    import_module(job).export(Path(target), **json.loads(argument))
except Exception as error:
    print(first_line(error) or type(error).__name__, file=sys.stderr)
    sys.exit(CANNOT_WRITE if is_out_of_room(error) else 1)
