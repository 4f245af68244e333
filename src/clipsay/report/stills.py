"""A span's frames as small pictures that a page can hold."""

import base64
import io
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import TypeVar

from PIL import Image

from clipsay.cores import cores
from clipsay.datasets import Clip
from clipsay.errors import VideoError
from clipsay.progress import track
from clipsay.video import Decoder, Frames, Sampling
from clipsay.video.footage import Pixels

Item = TypeVar("Item")
Drawn = TypeVar("Drawn")

STRIP = 4  # Evenly spaced frames of each clip.
SIDE = 320  # The longer side of a picture, in pixels.
_MOST_DECODERS = 8
_INSTANT = 0.01  # Seconds. Times this close are of one frame.


@dataclass(frozen=True)
class Still:
    time: float
    url: str  # The picture itself, as a data URL.


@dataclass(frozen=True)
class Stills:
    strip: Sequence[Still] = ()  # At the centres of equal parts of the span.
    evidence: Sequence[Still] = ()  # At other times that were asked for.
    aspect: float = 16 / 9
    fault: str | None = None  # Why there are none.
    best: float | None = None  # The time of one in the strip that stands out.


def illustrated(items: Sequence[Item], draw: Callable[[Item, Decoder, int], Drawn]) -> list[Drawn]:
    """Draws several at once. `draw` is given the pictures' side, which is less on a long page."""
    side = SIDE if len(items) <= 300 else SIDE // 2
    pool = ThreadPoolExecutor(min(cores(), _MOST_DECODERS))
    with closing(Decoder()) as decoder:
        try:
            drawn = pool.map(lambda item: draw(item, decoder, side), items)
            return list(track(drawn, "Taking frames", len(items)))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


def take_stills(
    decoder: Decoder, clip: Clip, side: int, times: Collection[float] = (), count: int = STRIP
) -> Stills:
    if (video := clip.video) is None:
        return Stills(fault="no video file is named")
    try:
        strip = decoder.sample(video, [Sampling(count, side)], clip.start, clip.end)
    except VideoError as error:
        return Stills(fault=str(error).removeprefix(f"{video}: "))
    [taken], aspect = strip.frames.values(), strip.aspect or Stills.aspect
    evidence = []
    for time in sorted(times):
        if abs(taken.times - time).min() > _INSTANT:
            with suppress(VideoError):  # The video may have been trimmed since.
                span = max(0, time - _INSTANT), time + _INSTANT
                [frame] = decoder.sample(video, [Sampling(1, side)], *span).frames.values()
                evidence += encoded(frame, aspect, side)
    return Stills(encoded(taken, aspect, side), evidence, aspect)


def chosen_stills(stills: Sequence[Still], times: Collection[float], aspect: float) -> Stills:
    """As `take_stills`, from pictures that were taken earlier."""
    strip = spread(stills, STRIP)
    nearest = {min(stills, key=lambda still: abs(still.time - time)) for time in times}
    return Stills(strip, sorted(nearest - set(strip), key=lambda still: still.time), aspect)


def spread(items: Sequence[Item], most: int) -> list[Item]:
    """The middle one of each of `most` equal parts."""
    count = min(most, len(items))
    return [items[(2 * at + 1) * len(items) // (2 * count)] for at in range(count)]


def encoded(frames: Frames, aspect: float, side: int) -> list[Still]:
    width, height = (max(1, round(side * min(1, share))) for share in (aspect, 1 / aspect))
    return [
        Still(round(time, 3), _data_url(square, width, height))
        for time, square in zip(frames.times.tolist(), frames.pixels, strict=True)
    ]


def _data_url(square: Pixels, width: int, height: int) -> str:
    picture = Image.fromarray(square).resize((width, height), Image.Resampling.BILINEAR)
    picture.save(file := io.BytesIO(), "WEBP", quality=60, method=1)
    return f"data:image/webp;base64,{base64.b64encode(file.getvalue()).decode()}"
