"""A span's frames as small pictures that a page can hold."""

import base64
import io
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass

from PIL import Image

from clipsay.datasets import Clip
from clipsay.errors import VideoError
from clipsay.video import Decoder, Footage, Sampling
from clipsay.video.footage import Pixels

STRIP = 4  # As many as the default model reads, so its evidence is among them.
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


def side_for(cards: int) -> int:
    """The longer side of a picture, in pixels. A long page gets smaller ones."""
    return 320 if cards <= 300 else 160


def take_stills(
    decoder: Decoder, clip: Clip, side: int, times: Collection[float] = (), count: int = STRIP
) -> Stills:
    if (video := clip.video) is None:
        return Stills(fault="no video file is named")
    try:
        strip = decoder.sample(video, [Sampling(count, side)], clip.start, clip.end)
    except VideoError as error:
        return Stills(fault=str(error).removeprefix(f"{video}: "))
    [taken], evidence = (frames.times for frames in strip.frames.values()), []
    for time in sorted(times):
        if abs(taken - time).min() > _INSTANT:
            with suppress(VideoError):  # The video may have been trimmed since.
                span = max(0, time - _INSTANT), time + _INSTANT
                evidence.append(decoder.sample(video, [Sampling(1, side)], *span))
    aspect = strip.aspect or Stills.aspect
    return Stills(_encoded([strip], aspect), _encoded(evidence, aspect), aspect)


def _encoded(spans: Sequence[Footage], aspect: float) -> list[Still]:
    return [
        Still(round(time, 3), _data_url(square, aspect))
        for span in spans
        for frames in span.frames.values()
        for time, square in zip(frames.times.tolist(), frames.pixels, strict=True)
    ]


def _data_url(square: Pixels, aspect: float) -> str:
    width, height = (max(1, round(len(square) * min(1, share))) for share in (aspect, 1 / aspect))
    picture = Image.fromarray(square).resize((width, height), Image.Resampling.BILINEAR)
    picture.save(file := io.BytesIO(), "WEBP", quality=60, method=1)
    return f"data:image/webp;base64,{base64.b64encode(file.getvalue()).decode()}"
