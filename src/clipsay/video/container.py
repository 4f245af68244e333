"""Opens a file that nobody vouches for, and finds its picture or says why it has none."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from clipsay.video.files import regular_file

MAX_PIXELS = 8192 * 8192  # twice an 8K frame
MAX_STREAMS = 500  # a film with every language and its subtitles' fonts has up to 200

# Only formats that hold their own data: a playlist or a concat script names other files and URLs.
_VIDEO_FORMATS = (
    "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,mxf,gif,apng,dv,rm,wtv,nut,ivf,dhav,yuv4mpegpipe,"
    "h264,hevc,mpegvideo,m4v,obu,mjpeg"
)
_SOUND_FORMATS = "mp3,flac,wav,aac,aiff"  # let in only to be refused by their right name
_OPTIONS = {
    "format_whitelist": f"{_VIDEO_FORMATS},{_SOUND_FORMATS}",
    "protocol_whitelist": "none",
    "codec_whitelist": "none",  # probing would decode frames, at any size, and throw them away
}
_STILL_CODECS = {"mjpeg", "png", "bmp", "webp"}
_FEW_FRAMES = 5  # a track with fewer holds stills, as in a motion photo
_NOT_FOOTAGE = Disposition.attached_pic | Disposition.timed_thumbnails | Disposition.dependent

SOUND_ONLY = "holds sound but no video"
TOO_LARGE = f"the limit of {MAX_PIXELS:,} pixels a frame"


class UnreadableError(Exception):
    """Why a file gives no footage. Whoever knows the file's name turns it into a VideoError."""


class MediaFile(io.FileIO):
    """A regular file that reports each read. FFmpeg gets this, and no means to open another."""

    def __init__(self, path: str | Path, on_progress: Callable[[], None]) -> None:
        status = regular_file(path)
        if not status.st_size:
            raise UnreadableError("the file is empty")
        super().__init__(Path(path))
        self.size = status.st_size
        self.head = super().read(512)
        self.on_progress = on_progress

    def read(self, size: Any = -1, /) -> bytes:
        self.on_progress()
        return super().read(size)


def open_container(file: MediaFile) -> InputContainer:
    file.seek(0)
    try:
        container = av.open(file, "r", container_options=_OPTIONS, metadata_errors="replace")
    except av.error.MemoryError as error:  # FFmpeg's answer when it runs out of stream slots
        raise UnreadableError(f"more than {MAX_STREAMS} streams, or a damaged header") from error
    except av.FFmpegError as error:
        raise UnreadableError(_what_it_is(file.head)) from error
    if len(container.streams) > MAX_STREAMS:
        raise UnreadableError(f"{len(container.streams)} streams, over the limit of {MAX_STREAMS}")
    return container


def picture_stream(container: InputContainer) -> VideoStream:
    """The stream that a player would show."""
    streams = [s for s in container.streams.video if not s.disposition & _NOT_FOOTAGE]
    if not streams:
        raise UnreadableError(SOUND_ONLY if container.streams.audio else "holds no video")
    streams = [stream for stream in streams if stream.codec_context]
    if not streams:
        raise UnreadableError("its video is in a codec that FFmpeg cannot decode")
    stream = max(streams, key=_prominence)
    if stream.width * stream.height > MAX_PIXELS:
        raise UnreadableError(f"{stream.width}x{stream.height} is over {TOO_LARGE}")
    return stream


def _prominence(stream: VideoStream) -> tuple[bool, bool, int, int]:
    """Footage before unmarked cover art, then the default track, and only then the largest."""
    frames = stream.frames or (1 if stream.codec_context.name in _STILL_CODECS else _FEW_FRAMES)
    is_default = bool(stream.disposition & Disposition.default)
    return frames > 1, is_default, min(frames, _FEW_FRAMES), stream.width * stream.height


def _what_it_is(head: bytes) -> str:
    if head[4:8] == b"ftyp":
        return "an MP4 file with no readable index: its download or recording did not finish"
    if head[:4] == b"RIFF" and head[8:12] == b"WEBP":
        if head[12:16] == b"VP8X" and any(b & 2 for b in head[20:21]):
            return "an animated WebP, which cannot be read: convert it to GIF or MP4"
        return "a WebP picture, not a video"
    if b"<html" in head.lower() or b"<!doctype html" in head.lower():
        return "a web page, not a video"
    if any(mark in head for mark in (b"#EXTM3U", b"ffconcat", b"<MPD", b"[playlist]")):
        return "a playlist, not a video"
    return "not a video"
