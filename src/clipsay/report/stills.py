"""A span's frames as small pictures that a page can hold."""

import base64
import io
from collections.abc import Collection, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from clipsay.datasets import Clip
from clipsay.errors import VideoError
from clipsay.video import Decoder, Sampling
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
        strip = _sample(decoder, video, Sampling(count, side), clip.start, clip.end)
        evidence: dict[float, Pixels] = {}
        for time in sorted(times):
            if all(abs(time - taken) > _INSTANT for taken in strip):
                span = max(0, time - _INSTANT), time + _INSTANT
                evidence |= _sample(decoder, video, Sampling(1, side), *span)
    except VideoError as error:
        return Stills(fault=str(error).removeprefix(f"{video}: "))
    aspect = _aspect(video, min(strip))

    def encoded(frames: dict[float, Pixels]) -> list[Still]:
        return [Still(round(time, 3), _data_url(square, aspect)) for time, square in frames.items()]

    return Stills(encoded(strip), encoded(evidence), aspect)


def _sample(
    decoder: Decoder, video: Path, sampling: Sampling, start: float | None, end: float | None
) -> dict[float, Pixels]:
    frames = decoder.sample(video, [sampling], start, end).frames[sampling]
    return dict(zip(frames.times.tolist(), frames.pixels, strict=True))


def _aspect(video: Path, time: float) -> float:
    """Width over height as a player shows it, which the decoder's squares have lost.

    It decodes only the keyframe before `time`, which the decoder's child has just survived.
    """
    from clipsay.video.container import MediaFile
    from clipsay.video.decoding import Playback
    from clipsay.video.track import Track

    with MediaFile(video, lambda: None) as file, closing(Track(file)) as track:
        for picture in Playback(track).pictures(time, time, lambda *span: True):
            frame = picture.frame
            aspect = float(track.stream.sample_aspect_ratio or 1) * frame.width / frame.height
            return 1 / aspect if round(frame.rotation / 90) % 2 else aspect
    return Stills.aspect


def _data_url(square: Pixels, aspect: float) -> str:
    width, height = (max(1, round(len(square) * min(1, share))) for share in (aspect, 1 / aspect))
    picture = Image.fromarray(square).resize((width, height), Image.Resampling.BILINEAR)
    picture.save(file := io.BytesIO(), "WEBP", quality=60, method=1)
    return f"data:image/webp;base64,{base64.b64encode(file.getvalue()).decode()}"
