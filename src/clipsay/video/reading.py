"""A file to sampled frames."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from clipsay.errors import VideoError
from clipsay.video.footage import Footage, Frames, Sampling


def sample(
    path: str | Path,
    samplings: Sequence[Sampling],
    start: float | None = None,
    end: float | None = None,
) -> Footage:
    import av
    from av.video.reformatter import Interpolation, VideoReformatter

    flags = Interpolation.BILINEAR | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
    try:
        with av.open(f"file:{path}") as container:
            frames = list(container.decode(video=0))
            base = float(container.streams.video[0].time_base or 1)
    except (av.FFmpegError, IndexError) as error:
        raise VideoError(f"{path}: not a video") from error
    ticks = np.sort([frame.pts or 0 for frame in frames])
    times = (ticks - ticks[0]) * base
    start, end = start or 0.0, min(end or np.inf, times[-1] + frames[-1].duration * base)
    scaler, sampled = VideoReformatter(), {}
    for sampling in samplings:
        instants = np.minimum(sampling.instants(start, end) + 1e-3, end - 1e-3)
        size = sampling.size
        pixels = [
            scaler.reformat(frames[i], size, size, "rgb24", interpolation=flags, threads=1)
            for i in np.searchsorted(times, instants, side="right") - 1
        ]
        stack = np.stack([frame.to_ndarray() for frame in pixels]).astype(np.uint8)
        sampled[sampling] = Frames(stack, sampling.moments(start, end))
    return Footage(start, float(end), sampled)
