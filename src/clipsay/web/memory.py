"""The shots of recent uploads, held in memory so that a check needs no second upload."""

import asyncio
from collections import OrderedDict
from dataclasses import dataclass, field

from clipsay.web.limits import Limits
from clipsay.web.service import Shot

_INSTANT = 0.001  # Seconds.


@dataclass
class _Video:
    shots: list[Shot] = field(default_factory=list)
    bytes: int = 0
    expiry: asyncio.TimerHandle | None = None


class RecentShots:
    """For the event loop's thread only. When it is full, the video unused for longest goes."""

    def __init__(self, limits: Limits) -> None:
        self._seconds, self._room = 60 * limits.keep_minutes, limits.keep_megabytes * 10**6
        self._videos: OrderedDict[str, _Video] = OrderedDict()

    def add(self, key: str, shot: Shot) -> None:
        """It replaces any from its start on: a client that continues may not have had those."""
        video, growth = self._videos.setdefault(key, _Video()), shot.bytes
        while video.shots and video.shots[-1].features.end > shot.features.start + _INSTANT:
            growth -= video.shots.pop().bytes
        video.shots.append(shot)
        video.bytes += growth
        self._room -= growth
        self._renew(key)
        while self._room < 0:
            self._forget(next(iter(self._videos)))

    def get(self, key: str, start: float, end: float) -> list[Shot]:
        """The shots of a span, or none unless they are all here."""
        if key not in self._videos:
            return []
        self._renew(key)
        start, end = start + _INSTANT, end - _INSTANT
        shots = [
            shot
            for shot in self._videos[key].shots
            if start < shot.features.end and shot.features.start < end
        ]
        is_whole = shots and shots[0].features.start < start and end < shots[-1].features.end
        return shots if is_whole else []

    def _renew(self, key: str) -> None:
        self._videos.move_to_end(key)
        if (video := self._videos[key]).expiry:
            video.expiry.cancel()
        video.expiry = asyncio.get_running_loop().call_later(self._seconds, self._forget, key)

    def _forget(self, key: str) -> None:
        video = self._videos.pop(key)
        self._room += video.bytes
        if video.expiry:
            video.expiry.cancel()
