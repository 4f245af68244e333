"""What a video's path must be: a regular file, which can be read more than once."""

import os
import re
import stat
from pathlib import Path

from clipsay.errors import VideoError

_URL = re.compile(r"[a-z][a-z0-9+.-]+:[/\\]", re.IGNORECASE)  # `Path` drops the second slash.
_STANDARD_INPUT = {"-", "/dev/stdin", "/dev/fd/0", "/proc/self/fd/0"}
_SAVE_IT = "a video is read more than once, so save it to a file first"


def regular_file(path: str | Path) -> os.stat_result:
    """The file's status, or a VideoError that says what else the path names."""
    name = os.fspath(path)
    if name in _STANDARD_INPUT:
        raise VideoError(f"{name}: standard input cannot be used: {_SAVE_IT}")
    try:
        status = Path(path).stat()
    except OSError as error:
        if url := _URL.match(name):
            name = url[0][:-1] + "//" + name[url.end() :].replace("\\", "/").removeprefix("/")
            raise VideoError(f"{name}: is a URL, and only files are read: download it") from None
        raise VideoError(f"{name}: {str(error.strerror).lower()}") from error
    if stat.S_ISDIR(status.st_mode):
        raise VideoError(f"{name}: is a folder")
    if stat.S_ISFIFO(status.st_mode):
        raise VideoError(f"{name}: a pipe, not a regular file: {_SAVE_IT}")
    if not stat.S_ISREG(status.st_mode):
        raise VideoError(f"{name}: not a regular file")
    return status
