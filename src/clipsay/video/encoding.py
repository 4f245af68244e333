"""Excerpts to MP4 files that any trainer reads rightly: upright, with square pixels, and not HDR.

Trainers take a file's frames as they are stored, so nothing is left to its metadata.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from fractions import Fraction
from heapq import merge
from itertools import chain, islice
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.audio.frame import AudioFrame
from av.audio.stream import AudioStream
from av.video.frame import PictureType, VideoFrame
from av.video.reformatter import ColorRange, Colorspace, Interpolation, VideoReformatter
from av.video.stream import VideoStream

from clipsay.cores import cores
from clipsay.storage import writing
from clipsay.video.container import MediaFile, open_container
from clipsay.video.footage import Excerpt
from clipsay.video.sampling import frames_on_show
from clipsay.video.scaling import (
    BT709,
    Scaler,
    colour_matrix,
    display_matrix,
    is_ordinary,
    is_turned,
    upright,
)
from clipsay.video.sound import Sound
from clipsay.video.track import Track

Packets = Iterator[Any]  # PyAV types a packet by its stream, and these of both kinds are merged

X264 = {"preset": "medium", "crf": "18"}
BITS_A_CHANNEL = 96_000  # each second, of AAC


def write_excerpts(track: Track, jobs: Sequence[tuple[Excerpt, Path]]) -> Iterator[Path]:
    """In one pass over the video. Gives each file when it is whole."""
    instants = [instant for excerpt, _ in jobs for instant in excerpt.instants()]
    convert, beat = _Converter(track), track.file.on_progress
    frames = (
        converted
        for frame, shown_at in frames_on_show(track, instants)
        for converted in [convert(frame)] * len(shown_at)
    )
    with MediaFile(track.file.name, beat) as file, closing(open_container(file)) as container:
        sound = Sound.of(container, track)
        for excerpt, target in jobs:
            _write(target, excerpt, islice(frames, excerpt.frames), sound, track)
            yield target


def _write(
    target: Path, excerpt: Excerpt, frames: Iterator[VideoFrame], sound: Sound | None, track: Track
) -> None:
    first = next(frames)
    with writing(target.parent), target.open("wb") as file, av.open(file, "w", "mp4") as output:
        video = output.add_stream("libx264", excerpt.rate, X264)
        codec = video.codec_context
        codec.width, codec.height, codec.pix_fmt = first.width, first.height, "yuv420p"
        codec.colorspace, codec.color_range = first.colorspace, ColorRange.MPEG
        codec.color_primaries, codec.color_trc = first.color_primaries, first.color_trc
        codec.thread_type, codec.thread_count = "FRAME", cores()
        streams = [_encode_picture(video, chain([first], frames), excerpt.rate)]
        if sound:
            audio = output.add_stream("aac", sound.rate, layout=sound.layout)
            audio.bit_rate = min(BITS_A_CHANNEL, 4 * sound.rate) * audio.channels
            streams.append(_encode_sound(audio, sound, excerpt))
        output.start_encoding()
        for packet in merge(*streams, key=lambda packet: packet.dts * packet.time_base):
            output.mux(packet)
            track.file.on_progress()


def _encode_picture(stream: VideoStream, frames: Iterable[VideoFrame], rate: Fraction) -> Packets:
    for number, frame in enumerate(frames):
        frame.pts, frame.time_base, frame.pict_type = number, 1 / rate, PictureType.NONE
        yield from stream.encode(frame)
    # One by one: at 4K the frames that are still inside take so long that it would seem a hang.
    for packet in stream.codec_context.encode_lazy():
        packet.stream = stream
        yield packet


def _encode_sound(stream: AudioStream, sound: Sound, excerpt: Excerpt) -> Packets:
    first, last = round(excerpt.start * sound.rate), round(excerpt.end * sound.rate)
    for at in range(first, last, sound.rate):
        samples = sound.read(at, min(sound.rate, last - at))
        frame = AudioFrame.from_ndarray(samples, "fltp", sound.layout)
        frame.sample_rate, frame.pts = sound.rate, at - first
        yield from stream.encode(frame)
    yield from stream.encode()


class _Converter:
    """To 8-bit 4:2:0. Ordinary footage keeps its planes and colour tags; the rest goes by RGB."""

    def __init__(self, track: Track) -> None:
        self._track = track
        self._scale, self._reformatter = Scaler(track.has_alpha), VideoReformatter()
        self._matrix = np.eye(2, dtype=np.int64)
        self._size: tuple[int, int] | None = None  # as stored; 4:2:0 needs it even

    def __call__(self, frame: VideoFrame) -> VideoFrame:
        if self._size is None:
            self._matrix = display_matrix(frame)
            width = round(frame.width * self._track.pixel_aspect)
            self._size = max(width // 2 * 2, 2), max(frame.height // 2 * 2, 2)
        if not is_ordinary(frame):
            rgb = self._scale(frame, *self._size[:: -1 if is_turned(self._matrix) else 1])
            result = self._reformatter.reformat(
                VideoFrame.from_ndarray(np.ascontiguousarray(rgb), "rgb24"),
                format="yuv420p",
                dst_colorspace=Colorspace.ITU709,
                dst_color_range=ColorRange.MPEG,
                threads=1,
            )
            result.color_primaries = result.color_trc = BT709
            return result
        frame.colorspace = colour_matrix(frame)
        if frame.color_range == ColorRange.UNSPECIFIED:
            frame.color_range = ColorRange.MPEG
        result = self._reformatter.reformat(
            frame,
            *self._size,
            "yuv420p",
            interpolation=Interpolation.BICUBIC,
            dst_color_range=ColorRange.MPEG,
            threads=1,
        )
        return result if (np.sign(self._matrix) == np.eye(2)).all() else self._turned(result)

    def _turned(self, frame: VideoFrame) -> VideoFrame:
        planes = [
            np.frombuffer(bytes(plane), np.uint8).reshape(plane.height, -1)[:, : plane.width]
            for plane in frame.planes
        ]
        luma, *chroma = (upright(plane, self._matrix) for plane in planes)
        packed = np.concatenate([luma, *chroma], axis=None).reshape(-1, luma.shape[1])
        result = VideoFrame.from_ndarray(packed, "yuv420p")
        result.colorspace, result.color_range = frame.colorspace, frame.color_range
        result.color_primaries, result.color_trc = frame.color_primaries, frame.color_trc
        return result
