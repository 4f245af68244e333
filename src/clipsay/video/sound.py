"""A file's sound on its picture's clock, one span after another."""

from collections.abc import Iterator
from contextlib import suppress

import av
import numpy as np
from av.audio.resampler import AudioResampler
from av.audio.stream import AudioStream
from av.container import InputContainer
from av.stream import Discard, Disposition
from numpy.typing import NDArray

from clipsay.video.track import Track

Samples = NDArray[np.float32]  # (channels, samples)

_RATES = (8000, 11025, 12000, 16000, 22050, 24000, 32000, 44100, 48000)  # that AAC can have
_WARM_UP = 0.5  # seconds decoded before a span, since a packet may rest on those before it
_JITTER = 0.02  # seconds by which a stamp may be off without the sound having a gap
_JUMP = 0.5  # seconds, beyond which the clock may have been spliced


class Sound:
    """In mono or stereo. Where the file has none, or it is damaged, there is silence."""

    def __init__(self, container: InputContainer, stream: AudioStream, track: Track) -> None:
        self.rate = stream.rate if stream.rate in _RATES else 48000
        self.layout = "mono" if stream.channels == 1 else "stereo"
        self._needed_from = 0.0
        self._pieces = self._decode(container, stream, track)
        self._ahead: list[tuple[int, Samples]] = []

    @classmethod
    def of(cls, container: InputContainer, track: Track) -> "Sound | None":
        """The stream that a player would choose."""
        streams = [stream for stream in container.streams.audio if stream.codec_context]
        streams.sort(key=lambda stream: not stream.disposition & Disposition.default)
        return cls(container, streams[0], track) if streams else None

    def read(self, first: int, count: int) -> Samples:
        """By the samples' numbers. It never goes back."""
        self._needed_from = first / self.rate - _WARM_UP
        samples = np.zeros((1 if self.layout == "mono" else 2, count), np.float32)
        while piece := (self._ahead.pop() if self._ahead else next(self._pieces, None)):
            at, values = piece[0] - first, piece[1]
            since, until = max(at, 0), min(at + values.shape[1], count)
            if since < until:
                samples[:, since:until] = values[:, since - at : until - at]
            if at + values.shape[1] > count:
                self._ahead.append(piece)
                break
        return samples

    def _decode(
        self, container: InputContainer, stream: AudioStream, track: Track
    ) -> Iterator[tuple[int, Samples]]:
        """Runs of samples, each with the number of its first."""
        resamplers: dict[object, AudioResampler] = {}  # A broadcast changes its layout midway.
        due = 0
        for time, packet in self._packets(container, stream, track):
            if time + float((packet.duration or 0) * packet.time_base) < self._needed_from:
                continue
            with suppress(av.FFmpegError):
                for frame in packet.decode():
                    if frame.pts is not None and packet.pts is not None:
                        at = time + float((frame.pts - packet.pts) * packet.time_base)
                        if abs(at - due / self.rate) > _JITTER or not resamplers:
                            due = round(at * self.rate)
                    kind = frame.format.name, frame.layout.name, frame.rate
                    if kind not in resamplers:
                        resamplers[kind] = AudioResampler("fltp", self.layout, self.rate)
                    frame.pts = None
                    for converted in resamplers[kind].resample(frame):
                        yield due, np.asarray(converted.to_ndarray(), np.float32)
                        due += converted.samples

    def _packets(
        self, container: InputContainer, stream: AudioStream, track: Track
    ) -> Iterator[tuple[float, "av.Packet[AudioStream]"]]:
        for other in container.streams:
            other.discard = Discard.default if other is stream else Discard.all
        shift, time = track.shifts[0], 0.0
        with suppress(av.FFmpegError, IndexError):
            for packet in container.demux(stream):
                if packet.pts is not None:
                    stamp = float(packet.pts * packet.time_base)
                    if abs(stamp + shift - time) > _JUMP:
                        _, shift = min((abs(stamp + each - time), each) for each in track.shifts)
                    time = stamp + shift
                if packet.size:
                    yield time, packet
