"""Packets to pictures, decoding as few as the wanted ones need."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import cast

import av
from av.codec.context import Flags
from av.video.codeccontext import VideoCodecContext
from av.video.frame import VideoFrame
from av.video.stream import VideoStream

from clipsay.cores import cores
from clipsay.video.container import MAX_PIXELS, TOO_LARGE
from clipsay.video.h264 import Entry
from clipsay.video.track import REFRESHES, RUN_ON, Coded, Track

NO_FRAMES = f"no frame can be decoded: the video is damaged, encrypted or over {TOO_LARGE}"

_MAX_HELD = 600  # packets put off in the hope that a keyframe makes them needless
_THREADED_PIXELS = 1280 * 720  # below this, threads take more from the backbones than they save
# Not HEVC: its non-reference frames may still be referred to by a higher temporal layer.
_CAN_DROP_FRAMES = {"h264", "mpeg1video", "mpeg2video"}
_WITH_ALPHA = {"vp8": "libvpx", "vp9": "libvpx-vp9"}  # FFmpeg's own decoders drop WebM's alpha
_PROGRESSIVE = (0, 1)  # AV_FIELD_UNKNOWN, AV_FIELD_PROGRESSIVE
_MICROSECONDS = 1_000_000


Wants = Callable[[float, float], bool]  # whether to show a frame that lasts from, and until


@dataclass(frozen=True)
class Picture:
    time: float
    frame: VideoFrame
    wanted: bool  # or only decoded on the way to one that is


@dataclass(frozen=True)
class _Step:
    coded: Coded
    wanted: bool
    optional: bool  # needed only if other frames refer to it
    after_gap: bool  # the packets before it were passed over


class Playback:
    """Decodes spans of a track, one after another."""

    def __init__(self, track: Track) -> None:
        self._track = track
        self._in_line: deque[float] = deque()  # times of the packets inside the decoder
        self._wanted: set[int] = set()

    def pictures(self, start: float, end: float, wants: Wants) -> Iterator[Picture]:
        """The wanted pictures of a span, and some others, in the order shown."""
        track = self._track
        progressive = track.stream.codec_context.field_order in _PROGRESSIVE
        exact = track.stamps_frames and progressive  # one packet is one frame, of a known time
        codec = None
        for step in _plan(track.packets(start, end), wants, 0 if exact else RUN_ON):
            if codec is None:
                codec = _opened(step.coded.packet.stream, track.x264_build)
            elif step.after_gap:
                yield from self._drain(codec)
            if step.after_gap and step.coded.entry is Entry.GRADUAL:
                # It is far enough back for whole pictures, which FFmpeg would withhold for longer.
                codec.flags |= Flags.output_corrupt
            if progressive and codec.name in _CAN_DROP_FRAMES:
                codec.skip_frame = "NONREF" if step.optional else "DEFAULT"
            yield from self._decode(codec, step)
        if codec is not None:
            yield from self._drain(codec)

    def _decode(self, codec: VideoCodecContext, step: _Step) -> Iterator[Picture]:
        packet, time = step.coded.packet, step.coded.time
        packet.pts, packet.dts = round(time * _MICROSECONDS), None
        if step.wanted:
            self._wanted.add(packet.pts)
        if not self._track.stamps_frames:
            self._in_line.append(time)
        self._track.file.on_progress()
        try:
            frames = codec.decode(packet)
        except av.FFmpegError:
            self._track.note_damage(time)
        else:
            # More in line than the decoder can hold: some packet gave no frame, and never will.
            while len(self._in_line) > len(frames) + codec.reorder_depth + codec.thread_count - 1:
                self._in_line.popleft()
            yield from map(self._picture, frames)

    def _drain(self, codec: VideoCodecContext) -> Iterator[Picture]:
        with suppress(av.FFmpegError):
            yield from map(self._picture, codec.decode(None))
        codec.flush_buffers()
        self._in_line.clear()
        self._wanted.clear()

    def _picture(self, frame: VideoFrame) -> Picture:
        time = (frame.pts or 0) / _MICROSECONDS
        if self._in_line:
            time = self._in_line.popleft()
        stamp = round(time * _MICROSECONDS)
        wanted = stamp in self._wanted
        self._wanted.discard(stamp)
        return Picture(time, frame, wanted)


def _plan(packets: Iterable[Coded], wants: Wants, run_on: int) -> Iterator[_Step]:
    """Holds packets back until one is wanted. A keyframe that comes first makes them needless."""
    held: deque[Coded] = deque()
    after_gap, owed = False, 0
    for coded in packets:
        held.append(coded)
        for _ in range(_needless(held, wants)):
            held.popleft()
            after_gap = True
        wanted = not coded.packet.is_discard and wants(coded.time, coded.until)
        owed = run_on + 1 if wanted else max(owed - 1, 0)
        while len(held) > (0 if owed else _MAX_HELD):
            due = held.popleft()
            yield _Step(due, wanted and due is coded, len(held) > run_on, after_gap)
            after_gap = False


def _needless(held: deque[Coded], wants: Wants) -> int:
    """How many of the oldest packets the newest one, and those after it, can do without."""
    if held[-1].entry is Entry.GRADUAL:
        entries = [n for n, coded in enumerate(held) if coded.entry is not Entry.NOTHING]
        return entries[-1 - REFRESHES] if len(entries) > REFRESHES else 0
    return len(held) - 1 if held[-1].entry is Entry.AT_ONCE and not wants(*held[-1].leading) else 0


def _opened(stream: VideoStream, x264_build: str | None) -> VideoCodecContext:
    codec = stream.codec_context
    tags = {key.lower(): value for key, value in stream.metadata.items()}
    if tags.get("alpha_mode") == "1" and codec.name in _WITH_ALPHA:
        codec = cast(VideoCodecContext, av.CodecContext.create(_WITH_ALPHA[codec.name], "r"))
    if not codec.is_open:
        codec.options = {"max_pixels": str(MAX_PIXELS)}
        if x264_build:  # Before build 151 it wrote 4:4:4 wrongly, which FFmpeg undoes if it knows.
            codec.options["x264_build"] = x264_build
        large = codec.width * codec.height >= _THREADED_PIXELS
        codec.thread_type = "AUTO"
        codec.thread_count = min(cores(), 4) if large else 1
        codec.open()
    return codec
