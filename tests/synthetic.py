"""Test videos, made with PyAV alone.

A film is a function from (time, width, height) to an RGB frame, so one film can be saved in any
way, and a test knows what every frame should look like.

    write(tmp_path / "a.mp4", joined([scene(1), dog()], every=2), seconds=4)
    ORDINARY["rotated 90"].save(tmp_path, dog())
    BAD["web page"].save(tmp_path)
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cache
from pathlib import Path

import av
import numpy as np
from av.stream import Disposition
from av.video.reformatter import ColorPrimaries, ColorTrc
from PIL import Image

DOG = Path(__file__).parents[1] / "examples" / "dog.mp4"
SECONDS, FPS, SIZE = 2, 10, (160, 96)

_FASTEST = {
    "libx264": {"preset": "ultrafast", "crf": "18", "bf": "3", "x264-params": "b-pyramid=normal"},
    "libx265": {"preset": "ultrafast", "crf": "18", "x265-params": "log-level=none:pools=none"},
    "libvpx": {"deadline": "realtime", "cpu-used": "8", "b": "1M"},
    "libvpx-vp9": {"deadline": "realtime", "cpu-used": "8", "b": "1M"},
    "libsvtav1": {"preset": "12", "crf": "20", "svtav1-params": "lp=1"},
    "mpeg2video": {"b": "2M", "bf": "2"},
    "mpeg4": {"b": "2M", "bf": "2"},
}


def scene(seed):
    """Patches of colour, unlike under any turn or mirror, with a white ball that crosses in 4 s."""
    rng = np.random.default_rng(seed)
    base, waves = rng.uniform(60, 170, 3), rng.uniform(-7, 7, (3, 3))

    @cache
    def backdrop(width, height):
        y, x = np.meshgrid(_centres(height), _centres(width), indexing="ij")
        phases = np.stack([x, y, np.ones_like(x)], axis=-1) @ waves
        return (base + 50 * np.sin(phases)).astype(np.uint8)

    def film(time, width, height):
        frame = backdrop(width, height).copy()
        across = _centres(width) - (0.1 + time / 5 % 0.8)
        frame[across**2 + (_centres(height)[:, None] - 0.3) ** 2 < 0.1**2] = 230
        return frame

    return film


@cache
def dog():
    """The example clip, played forth and back for ever."""
    with av.open(DOG) as container:
        frames = [frame.reformat(640, 360) for frame in container.decode(video=0)]
    frames += frames[-2:0:-1]

    def film(time, width, height):
        frame = frames[round(time * 30) % len(frames)]
        return frame.to_ndarray(width=width, height=height, format="rgb24")

    return film


def joined(films, every):
    """The films in turn, over and over, with a cut `every` seconds."""
    return lambda time, *size: films[int(time / every + 1e-6) % len(films)](time, *size)


def _wipe(share_at):
    """A pixel switches when the transition has come as far as `share_at(x, y)`."""

    def mix(old, new, done):
        y, x = np.meshgrid(*map(_centres, old.shape[:2]), indexing="ij")
        return np.where((share_at(x, y) < done)[..., None], new, old)

    return mix


def _push(old, new, done):
    return np.hstack([old, new])[:, round(done * old.shape[1]) :][:, : old.shape[1]]


TRANSITIONS = {
    "dissolve": lambda old, new, done: old * (1 - done) + new * done,
    "fade": lambda old, new, done: old * max(1 - 2.5 * done, 0) + new * max(2.5 * done - 1.5, 0),
    "wipe": _wipe(lambda x, y: x),
    "wipe upwards": _wipe(lambda x, y: 1 - y),
    "iris": _wipe(lambda x, y: np.hypot(x - 0.5, y - 0.5) / 0.71),
    "push": _push,
}


def transition(kind, first, second, start, end):
    def film(time, *size):
        done = float(np.clip((time - start) / (end - start), 0, 1))
        return TRANSITIONS[kind](first(time, *size), second(time, *size), done).astype(np.uint8)

    return film


def write(
    path,
    film=None,
    *,
    seconds=SECONDS,
    fps=FPS,
    size=SIZE,
    codec="libx264",
    pix_fmt="yuv420p",
    keyframes=12,  # frames from one to the next
    options=None,  # the encoder's
    muxer=None,
    muxer_options=None,
    times=None,  # of each frame, for a variable rate
    delay=0,  # seconds added to each of the picture's timestamps
    sound=0,  # seconds of it, from timestamp zero
    tone=np.zeros_like,  # its samples, from their times
    sound_codec="aac",
    layout="mono",
    cover=None,  # "marked" or "unmarked": a still picture as the first video stream
    turn=0,  # degrees anticlockwise by which a player must turn the stored picture
    mirror=False,
    pixel_aspect=None,
    interlaced=False,
    hdr=None,  # "pq" or "hlg"
    matrix=None,  # of the colours, as H.273 numbers them; by default none is named
):
    film = film or scene(0)
    times = np.arange(round(seconds * fps)) / fps if times is None else times
    clock = Fraction(1, fps if np.allclose(times * fps, np.round(times * fps)) else 1000)
    with av.open(f"file:{path}", "w", muxer, container_options=muxer_options) as container:
        still = cover and _add_cover(container, marked=cover == "marked")
        stream = container.add_stream(codec, fps, {**_FASTEST.get(codec, {}), **(options or {})})
        stream.width, stream.height = size[::-1] if turn % 180 else size
        stream.pix_fmt = pix_fmt
        context = stream.codec_context
        context.time_base, context.gop_size, context.thread_count = clock, keyframes, 1
        if turn or mirror:
            stream.set_display_rotation(turn, hflip=mirror)
        if pixel_aspect:
            context.sample_aspect_ratio = pixel_aspect
        if hdr:
            context.color_trc = {"pq": ColorTrc.SMPTE2084, "hlg": ColorTrc.ARIB_STD_B67}[hdr]
            context.color_primaries, context.colorspace = ColorPrimaries.BT2020, 9
        if matrix is not None:
            context.colorspace = matrix
        heard = _sound(container, sound, sound_codec, tone, layout) if sound else []
        if still:
            container.mux(_encode_cover(still))
        for time in times:
            pixels = film(time, *size)
            if interlaced:
                pixels = pixels.copy()
                pixels[1::2] = film(time + 0.5 / fps, *size)[1::2]
            pixels = np.rot90(pixels[:, ::-1] if mirror else pixels, -turn // 90)
            frame = _as_hdr(pixels, hdr, pix_fmt) if hdr else _as_frame(pixels)
            if matrix == 8:
                frame = _as_ycgco(pixels)
            elif not hdr and (matrix == 1 or (matrix is None and max(size) >= 1280)):
                frame = frame.reformat(format=pix_fmt, dst_colorspace="ITU709")
            frame.pts, frame.time_base = round((time + delay) / clock), clock
            _mux(container, stream.encode(frame), fps)
        _mux(container, stream.encode(), fps)
        container.mux(heard)
    return path


def write_song(path, cover="marked", codec="aac"):
    with av.open(f"file:{path}", "w") as container:
        still = cover and _add_cover(container, marked=cover == "marked")
        silence = _sound(container, 5, codec)
        container.mux([*(_encode_cover(still) if still else []), *silence])
    return path


def write_many_streams(path, count):
    """An MP4 whose index, the last box in the file, lists its one track many times over."""
    data = write(path, seconds=0.2).read_bytes()
    index, track = data.rindex(b"moov") - 4, data.rindex(b"trak") - 4
    copies = data[track : track + int.from_bytes(data[track : track + 4])] * (count - 1)
    path.write_bytes(data + copies)
    return patch(path, index, (len(data) + len(copies) - index).to_bytes(4))


def write_huge_gif(path, side):
    """A few bytes that claim a canvas of any size."""
    write(path, codec="gif", pix_fmt="rgb8", seconds=0.2)
    return patch(path, 6, side.to_bytes(2, "little") * 2)


def patch(path, offset, data):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)
    return path


def truncate(path, share):
    """Keeps a share of the file's bytes, as a download that was stopped does."""
    data = path.read_bytes()
    path.write_bytes(data[: int(len(data) * share)])
    return path


def _centres(count):
    return (np.arange(count) + 0.5) / count


def _mux(container, packets, fps):
    for packet in packets:
        packet.duration = round(1 / (fps * packet.time_base))
        container.mux(packet)


def _as_frame(pixels):
    layout = "rgba" if pixels.shape[2] == 4 else "rgb24"
    return av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), layout)


def _as_ycgco(pixels):
    """H.273, equations 44 to 46."""
    red, green, blue = np.moveaxis(pixels / 255, 2, 0)
    luma, cg, co = green / 2 + (red + blue) / 4, green / 2 - (red + blue) / 4, (red - blue) / 2
    planes = np.round([16 + 219 * luma, 128 + 224 * cg, 128 + 224 * co])
    return av.VideoFrame.from_ndarray(planes.astype(np.uint8), "yuv444p")


def _as_hdr(pixels, curve, pix_fmt):
    """Ordinary colours placed in an HDR signal, with white at 203 nits (BT.2087, BT.2408)."""
    to_bt2020 = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]
    nits = 203 * (pixels / 255) ** 2.4 @ np.transpose(to_bt2020) + 1e-6
    if curve == "pq":
        power = (nits / 10_000) ** 0.1593017578125
        signal = ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375
    else:
        luminance = nits @ [0.2627, 0.6780, 0.0593] / 1000
        light = nits / 1000 * luminance[..., None] ** (-0.2 / 1.2)
        bright = 0.17883277 * np.log(np.maximum(12 * light, 1) - 0.28466892) + 0.55991073
        signal = np.where(light <= 1 / 12, np.sqrt(3 * light), bright)
    frame = av.VideoFrame.from_ndarray((signal * 65535).astype(np.uint16, order="C"), "rgb48le")
    return frame.reformat(format=pix_fmt, dst_colorspace="BT2020", dst_color_range="MPEG")


def _add_cover(container, marked):
    stream = container.add_stream("mjpeg", 10, width=320, height=320, pix_fmt="yuvj420p")
    if marked:
        stream.disposition = Disposition.attached_pic
    return stream


def _encode_cover(stream):
    return [*stream.encode(_as_frame(scene(99)(0, 320, 320))), *stream.encode()]


def _sound(container, seconds, codec, tone=np.zeros_like, layout="mono"):
    stream = container.add_stream(codec, 8000, layout=layout)
    samples = np.tile(tone(np.arange(round(8000 * seconds)) / 8000), (stream.channels, 1))
    frame = av.AudioFrame.from_ndarray(samples.astype(np.float32), "fltp", layout)
    frame.sample_rate, frame.pts = 8000, 0
    return [*stream.encode(frame), *stream.encode()]


def _overstate_frame_count(path):
    stream_header = path.read_bytes().index(b"strh")
    for offset in (48, stream_header + 40):  # the file's count, then the stream's
        patch(path, offset, (5000).to_bytes(4, "little"))


@dataclass(frozen=True)
class Ordinary:
    """One way in which people save footage."""

    name: str
    settings: dict = field(default_factory=dict)  # for `write`
    afterwards: Callable = lambda path: None

    def save(self, folder, film=None, **settings):
        path = write(folder / self.name, film, **{**settings, **self.settings})
        self.afterwards(path)
        return path


def _saved(name, **settings):
    return Ordinary(name, settings)


INTRA_REFRESH = {"x264-params": "intra-refresh=1"}
_TEN_BITS = {"codec": "libx265", "pix_fmt": "yuv420p10le"}
_ANAMORPHIC = {"size": (120, 96), "pixel_aspect": Fraction(4, 3)}
_LIVE = {"muxer_options": {"live": "1"}}
_UNEVEN = np.array([0, 0.04, 0.2, 0.23, 0.61, 0.7, 0.72, 1.2, 1.33, 1.5, 1.7, 1.8, 1.9])

ORDINARY = {
    "H.264": _saved("a.mp4"),
    "H.264 in AVI": _saved("a.avi"),
    "H.264 in FLV": _saved("a.flv"),
    "H.264 in MPEG-TS": _saved("a.ts", sound=SECONDS),
    "H.264 with no container": _saved("a.h264"),
    "H.264 with open groups": _saved("a.mp4", options={"x264-params": "open-gop=1"}),
    "H.264 with intra refresh": _saved("a.mp4", keyframes=4, options=INTRA_REFRESH),
    "HEVC": _saved("a.mov", codec="libx265"),
    "VP8": _saved("a.webm", codec="libvpx"),
    "VP9": _saved("a.webm", codec="libvpx-vp9"),
    "AV1": _saved("a.mkv", codec="libsvtav1"),
    "MPEG-2": _saved("a.mpg", codec="mpeg2video"),
    "MPEG-4 in AVI": _saved("a.avi", codec="mpeg4"),
    "Windows Media": _saved("a.wmv", codec="wmv2", options={"b": "2M"}),
    "Motion JPEG": _saved("a.avi", codec="mjpeg", pix_fmt="yuvj420p"),
    "ProRes": _saved("a.mov", codec="prores", pix_fmt="yuv422p10le"),
    "GIF": _saved("a.gif", codec="gif", pix_fmt="rgb8"),
    "rotated 90": _saved("a.mp4", turn=90),
    "rotated 180": _saved("a.mp4", turn=180),
    "rotated 270": _saved("a.mov", turn=270),
    "mirrored": _saved("a.mp4", mirror=True),
    "rotated and mirrored": _saved("a.mp4", turn=90, mirror=True),
    "anamorphic": _saved("a.mp4", **_ANAMORPHIC),
    "anamorphic in MPEG-TS": _saved("a.ts", **_ANAMORPHIC),
    "interlaced": _saved("a.ts", interlaced=True, options={"x264-params": "tff=1"}),
    "portrait": _saved("a.mp4", size=(96, 160)),
    "odd-sized": _saved("a.mp4", size=(161, 97), pix_fmt="yuv444p"),
    "4K": _saved("a.mp4", size=(3840, 2160), times=np.array([0, 0.7, 1.9])),
    "full range": _saved("a.mp4", pix_fmt="yuvj420p"),
    "BT.709": _saved("a.mp4", matrix=1),
    "YCgCo": _saved("a.mp4", matrix=8, pix_fmt="yuv444p"),
    "10-bit": _saved("a.mp4", **_TEN_BITS),
    "HDR10": _saved("a.mp4", hdr="pq", **_TEN_BITS),
    "HLG": _saved("a.mov", hdr="hlg", **_TEN_BITS),
    "variable rate": _saved("a.mp4", times=_UNEVEN),
    "variable rate in Matroska": _saved("a.mkv", times=_UNEVEN),
    "late timestamps": _saved("a.mp4", delay=100),
    "late timestamps in Matroska": _saved("a.mkv", delay=100),
    "late timestamps in MPEG-TS": _saved("a.ts", delay=50_000),
    "fragmented": _saved("a.mp4", muxer_options={"movflags": "frag_keyframe+empty_moov"}),
    "browser's WebM": _saved("a.webm", codec="libvpx", times=_UNEVEN, **_LIVE),
    "wrong frame count": Ordinary("a.avi", afterwards=_overstate_frame_count),
    "cover art": _saved("a.mp4", cover="marked"),
    "cover art as a plain stream": _saved("a.mkv", cover="unmarked"),
    "long sound": _saved("a.mp4", sound=9),
    "long sound in Matroska": _saved("a.mkv", sound=9),
    "awkward name": _saved("http: 100%d é: take 2.MP4", muxer="mp4"),
    "wrong extension": _saved("a.mp4", muxer="matroska"),
}


@dataclass(frozen=True)
class Bad:
    """A file that is no video."""

    name: str
    make: Callable
    cause: str  # part of the message

    def save(self, folder):
        self.make(folder / self.name)
        return folder / self.name


def _write_webp(path):
    first, second = (Image.fromarray(scene(seed)(0, *SIZE)) for seed in (1, 2))
    first.save(path, save_all=True, append_images=[second])


def _holding(text):
    return lambda path: path.write_text(text)


BAD = {
    "missing": Bad("a.mp4", lambda path: None, "no such file"),
    "empty": Bad("a.mp4", Path.touch, "empty"),
    "folder": Bad("a.mp4", Path.mkdir, "folder"),
    "web page": Bad("a.mp4", _holding("<!DOCTYPE html><html><p>Not found</p></html>"), "web page"),
    "text": Bad("a.txt", _holding("Some notes.\n" * 500), "not a video"),
    "noise": Bad("a.mkv", lambda p: p.write_bytes(np.random.default_rng(0).bytes(9999)), "not a"),
    "song": Bad("a.m4a", lambda path: write_song(path, cover=None), "sound but no video"),
    "song with cover": Bad("a.mp4", write_song, "sound but no video"),
    "MP3 with cover": Bad("a.mp3", lambda path: write_song(path, codec="mp3"), "sound but no"),
    "song with plain cover": Bad("a.mkv", lambda p: write_song(p, "unmarked"), "sound but no"),
    "MP4 without its index": Bad("a.mp4", lambda p: truncate(write(p), 0.5), "did not finish"),
    "animated WebP": Bad("a.webp", _write_webp, "animated WebP"),
    "huge frames": Bad("a.gif", lambda path: write_huge_gif(path, 16_000), "limit"),
    "endless": Bad("a.mkv", lambda path: write(path, times=np.array([0, 400_000])), "limit"),
}
