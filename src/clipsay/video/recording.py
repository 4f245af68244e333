"""How long a video is, and when it was recorded."""

import re
from collections.abc import Mapping
from contextlib import closing, suppress
from datetime import datetime
from typing import NamedTuple

from clipsay.errors import VideoError
from clipsay.video.reading import duration

# Best first. Apple's has the local time, and survives an export, which resets `creation_time`.
_DATE_TAGS = (
    *("com.apple.quicktime.creationdate", "date_recorded", "date"),
    *("creation_time", "modification_date"),  # The last is all that MXF has.
)
_DATE_AND_TIME = re.compile(r"(\d{4})[-:/](\d\d)[-:/](\d\d)[T ](\d\d:\d\d.*)")
_UNSET = {(1904, 1, 1), (1970, 1, 1)}  # Where the containers' clocks start.


class Recording(NamedTuple):
    length: float | None = None  # In seconds.
    recorded: datetime | None = None  # With its time zone, if the file has that.


def recording(path: str) -> Recording:
    """What the file itself says. Its modification time is only that of the latest copy."""
    from clipsay.video.container import MediaFile, UnreadableError, open_container

    with suppress(VideoError, UnreadableError, OSError):
        length = duration(path)
        with MediaFile(path, lambda: None) as file, closing(open_container(file)) as container:
            places = [container.metadata, *(stream.metadata for stream in container.streams)]
            return Recording(length, next(filter(None, map(_date, places)), None))
    return Recording()


def _date(metadata: Mapping[str, str]) -> datetime | None:
    tags = {name.lower(): value for name, value in metadata.items()}
    for name in _DATE_TAGS:
        if found := _DATE_AND_TIME.fullmatch(tags.get(name, "").strip()):
            with suppress(ValueError):
                when = datetime.fromisoformat("{}-{}-{}T{}".format(*found.groups()))
                if (when.year, when.month, when.day) not in _UNSET:
                    return when
    return None
