"""A file's picture as packets on one clock, with its true start and end. Nothing is decoded."""

import math
import re
from bisect import bisect_right, insort
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain, islice, pairwise

import av
from av.format import Flags
from av.stream import Discard, Stream
from av.video.stream import VideoStream

from clipsay.video.container import (
    SOUND_ONLY,
    MediaFile,
    UnreadableError,
    open_container,
    picture_stream,
)
from clipsay.video.footage import SLACK
from clipsay.video.h264 import Entry, entry_at

MAX_HOURS = 100
RUN_ON = 4  # packets after its own that a frame may need, if it is unstamped or in two fields
REFRESHES = 2  # waves of intra refresh to begin back; with B-frames, one is not quite enough

_REORDERING = 40  # packets by which a frame can be stored ahead of the one shown before it
_USUAL_FRAME = 1 / 25  # seconds, when the file does not say
# Seconds. In a broadcast format a longer gap is a splice, and not a picture that is held: where
# the stream is known to be broken or cannot tell, and where its packets count on unbroken.
_CLOCK_JUMP, _LONGEST_HOLD = 10.0, 600.0
_HELD = 1.0  # seconds on show, beyond which a frame is one of a recording that skips repeats
_RECENT = 60.0  # seconds before the end in which such a frame is looked for
_NOTICEABLE = 0.5  # seconds by which streams and headers may disagree in an intact file


@dataclass
class Coded:
    """A frame before decoding, on show from `time` until `until`."""

    packet: "av.Packet[VideoStream]"
    time: float
    until: float
    entry: Entry
    # For a keyframe: when the frames are shown that follow it, but may refer to what came before.
    leading: tuple[float, float] = (0.0, 0.0)


class Track:
    """Headers lie about length and frame count, so both ends are read from the packets."""

    def __init__(self, file: MediaFile) -> None:
        self.file = file
        self._container = open_container(file)
        self.stream = picture_stream(self._container)
        self._unread = True
        flags, self._format = Flags(self._container.format.flags), self._container.format.name
        self._timed = Flags.no_timestamps not in flags
        self._spliced = Flags.ts_discont in flags
        self._seekable = self._timed and not self._spliced and self._format not in ("gif", "apng")
        # The others stamp packets in the order stored, so a frame's time is its place in line.
        self.stamps_frames = self._timed and self._format not in ("avi", "asf")
        self.has_alpha = self._format != "avi"  # where a pixel's fourth byte is often left at zero
        self._tick = float(self.stream.time_base or 1)
        self._depth = _REORDERING if self.stream.codec_context.codec.reorder else 1
        self._origin = self.start = 0.0
        self._damaged_at = math.inf
        self.x264_build: str | None = None  # The encoder's version, which only one packet tells.
        self.shifts = [0.0]  # from the file's clock to ours: at the start, and after each splice
        self._origin, self.start = self._find_start()
        self.shifts = [-self._origin]
        self.end, last = self._find_end()
        self.truncated = self._is_truncated(last)
        if not self.truncated:
            self.end = self._held_until(last)
        self.end = round(self.end, 9)  # a sum of ticks, which users should not see as 6.000000001
        self._damaged_at = math.inf  # what measuring ran into may lie outside the span

    @property
    def pixel_aspect(self) -> Fraction:
        """Some formats tell it only once a frame has been decoded."""
        stated = self.stream.sample_aspect_ratio or self.stream.codec_context.sample_aspect_ratio
        return stated or Fraction(1)

    def packets(self, start: float, end: float) -> Iterator[Coded]:
        """A span's packets in the order stored, from a keyframe at or before its start."""
        waiting: deque[Coded] = deque()
        times: list[float] = []

        def release() -> Coded:
            coded = waiting.popleft()
            successor = bisect_right(times, coded.time)
            coded.until = times[successor] if successor < len(times) else math.inf
            if coded.entry is Entry.AT_ONCE and waiting:
                coded.leading = self._leading(coded, waiting)
            del times[: -3 * self._depth]
            return coded

        for coded in self._read_from(start):
            waiting.append(coded)
            if self._is_shown(coded.packet):
                insort(times, coded.time)
            if len(waiting) > self._depth:
                if waiting[0].time > end and all(later.time > end for later in waiting):
                    break
                yield release()
        while waiting:
            yield release()

    def keyframe_before(self, time: float) -> float:
        """Roughly where reading would start for this time, going by the file's index."""
        entries = self.stream.index_entries
        found = entries.search_timestamp(self._ticks(time)) if self._seekable else -1
        return entries[found].timestamp * self._tick - self._origin if found >= 0 else 0.0

    def note_damage(self, time: float) -> None:
        self._damaged_at = min(self._damaged_at, max(time, 0))

    def take_warning(self, end: float) -> str | None:
        """What the user should know, and has not been told, of the footage up to `end`."""
        if self.truncated and end >= self.end:
            return f"the file is cut short: its video stops at {end:.1f} s"
        if self._damaged_at >= end:
            return None
        time, self._damaged_at = self._damaged_at, math.inf
        return f"the file is damaged: frames near {time:.1f} s cannot be decoded"

    def close(self) -> None:
        self._container.close()

    def _leading(self, keyframe: Coded, later: Sequence[Coded]) -> tuple[float, float]:
        if self.stamps_frames:
            return min(coded.time for coded in later), keyframe.time
        return keyframe.time, later[min(RUN_ON, len(later)) - 1].time

    def _rewind(self) -> None:
        if not self._unread:
            self.close()
            self._container = open_container(self.file)
            self.stream = picture_stream(self._container)
        self._unread = False

    def _ticks(self, time: float) -> int:
        return math.floor((time + self._origin) / self._tick)

    def _find_start(self) -> tuple[float, float]:
        """The stamp that a player calls zero, and the time of the first picture after it."""
        head = list(islice(self._shown_from(0), self._depth))
        if not head:
            raise UnreadableError("holds no whole frame of video")
        if build := re.search(rb"x264 - core (\d{1,4})", memoryview(head[0].packet)[:4096]):
            self.x264_build = build[1].decode()
        first, earliest = min(coded.time for coded in head), self._container.start_time
        lead = first - earliest / av.time_base if earliest is not None else 0
        return (first - lead, lead) if lead > _NOTICEABLE else (first, 0.0)

    def _find_end(self) -> tuple[float, Coded]:
        """When the picture ends, and the last packet stored."""
        tail = deque(self._shown_from(2 * 3600 * MAX_HOURS), self._depth)
        tail = tail or deque(self._shown_from(0), self._depth)
        final = max(tail, key=lambda coded: coded.time)
        end = final.until
        # MP4 gives the gaps between decodings as lengths, which is wrong at a variable rate.
        if final.time + SLACK < self._declared_end() < end - SLACK:
            end = self._declared_end()
        if end > 3600 * MAX_HOURS:
            raise UnreadableError(f"{end / 3600:.0f} hours long, over the limit of {MAX_HOURS}")
        is_still = final.time < self.start + SLACK
        if is_still and self._container.streams.audio and self._outlasted(end + 1):
            raise UnreadableError(SOUND_ONLY)
        return max(end, self.start + SLACK), tail[-1]

    def _declared_end(self) -> float:
        """Only MP4's is exact."""
        is_exact = self._format.startswith("mov")
        return self.start + (self.stream.duration or 0) * self._tick if is_exact else 0.0

    def _held_until(self, last: Coded) -> float:
        """When the last picture goes.

        A screen recorder stores a frame only when the picture changes, so its last one lasts to
        the end of the recording. Where frames come steadily, longer sound is no part of the video.
        """
        end, stated = self.end, self._container.duration
        if stated is not None and stated / av.time_base < end - self.start + _HELD:
            return end
        times = sorted(coded.time for coded in self._shown_from(end - _RECENT))
        if all(later - earlier < _HELD for earlier, later in pairwise(times)):
            return end
        stamp = last.packet.pts or last.packet.dts or 0  # A splice may have moved the clock.
        heard = deque(self._packet_ends(stamp, self._container.streams.audio), 1)
        sound = heard[0] + last.time - stamp * self._tick if heard else 0.0
        longest = min(max(sound, self._declared_end()), 3600 * MAX_HOURS)
        return longest if longest > end + _NOTICEABLE else end

    def _is_truncated(self, last: Coded) -> bool:
        if self._format == "avi":
            return int.from_bytes(self.file.head[4:8], "little") > self.file.size
        if self._format == "mpegts":
            return all(self.file.size % packet_size for packet_size in (188, 192, 204))
        if self._format.startswith("mov"):
            entries = self.stream.index_entries
            listed = (entries[index] for index in reversed(range(len(entries))))
            return next((e.pos for e in listed if not e.is_discard), 0) > (last.packet.pos or 0)
        # Matroska counts its length from stamp zero, and FLV from the first stamp.
        promised = (self._container.duration or 0) / av.time_base - max(self._origin, 0)
        due = promised - _NOTICEABLE
        return self._seekable and self.end < due and not self._outlasted(due)

    def _outlasted(self, time: float) -> bool:
        """Whether any stream, such as the sound, goes on past this time."""
        ends = self._packet_ends(self._ticks(time), self._container.streams)
        return any(end - self._origin > time for end in ends)

    def _packet_ends(self, stamp: int, streams: Iterable[Stream]) -> Iterator[float]:
        """In seconds on the file's own clock, from about where the picture has this stamp."""
        wanted = {stream.index for stream in streams}
        self._rewind()
        with suppress(av.FFmpegError):
            self._container.seek(stamp, stream=self.stream)
        with suppress(av.FFmpegError, IndexError):
            for packet in self._container.demux():
                if packet.size and packet.stream_index in wanted:
                    yield float(((packet.pts or 0) + (packet.duration or 0)) * packet.time_base)

    def _shown_from(self, time: float) -> Iterator[Coded]:
        return (coded for coded in self._read_from(time) if self._is_shown(coded.packet))

    def _read_from(self, time: float) -> Iterator[Coded]:
        """Seeks if that lands where it should, and otherwise reads from the top."""
        with suppress(av.FFmpegError, StopIteration):
            for waves in range(REFRESHES + 2):
                if not self._seekable or time <= self.start + _NOTICEABLE:
                    break
                self._unread = False
                # An index may list when a keyframe is decoded, which is before it is shown.
                self._container.seek(self._ticks(time - _NOTICEABLE), stream=self.stream)
                packets = self._stamp()
                first = next(packets)
                if first.entry is Entry.NOTHING or first.time > time:
                    break
                if first.entry is Entry.AT_ONCE or waves > REFRESHES:
                    return chain([first], packets)
                time = first.time
        self._rewind()
        return self._stamp()

    def _stamp(self) -> Iterator[Coded]:
        shift, due = -self._origin, None  # `due` is when the next packet should be decoded
        rate = self.stream.guessed_rate
        length = 1 / float(rate) if rate and rate <= 240 else _USUAL_FRAME
        # FFmpeg marks a break in a transport stream on a packet up to two before it.
        corrupt: deque[bool] = deque(maxlen=3)
        for packet in self._demux():
            length = (packet.duration or 0) * self._tick or length
            stored = self.start if due is None else due
            if self._timed and packet.dts is not None:
                stored = packet.dts * self._tick + shift
            corrupt.append(packet.is_corrupt)
            longest = _CLOCK_JUMP if any(corrupt) or self._format == "mpeg" else _LONGEST_HOLD
            if self._spliced and due is not None and not -_NOTICEABLE < stored - due < longest:
                shift, stored = shift + due - stored, due
                if shift not in self.shifts:
                    self.shifts.append(shift)
            time, due = stored, stored + length
            if self.stamps_frames and packet.pts is not None:
                time = packet.pts * self._tick + shift
            yield Coded(packet, time, time + length, self._entry_at(packet))

    def _entry_at(self, packet: "av.Packet[VideoStream]") -> Entry:
        if not packet.is_keyframe:
            return Entry.NOTHING
        codec = self.stream.codec_context
        return entry_at(bytes(packet), codec.extradata) if codec.name == "h264" else Entry.AT_ONCE

    def _demux(self) -> Iterator["av.Packet[VideoStream]"]:
        for stream in self._container.streams:
            stream.discard = Discard.default if stream is self.stream else Discard.all
        stamp = None
        try:
            for packet in self._container.demux(self.stream):
                if packet.size:
                    stamp = packet.dts
                    yield packet
        except IndexError:
            pass  # PyAV raises it at the end of a file in which a stream appeared midway
        except av.FFmpegError:
            self.note_damage((stamp or 0) * self._tick - self._origin)

    def _is_shown(self, packet: "av.Packet[VideoStream]") -> bool:
        """Not if an edit list hides it, or a download brought half of it or only reserved room."""
        if packet.is_discard or (packet.is_corrupt and not self._spliced):
            return False
        return self.stream.codec_context.codec.intra_only or any(memoryview(packet)[:32])
