"""A file to timestamped frames and shots. The only user of PyAV."""

from clipsay.video.decoder import Decoder
from clipsay.video.folders import find_videos
from clipsay.video.footage import Footage, Frames, Sampling
from clipsay.video.reading import duration, sample, sample_arrays, shots

__all__ = [
    "Decoder",
    "Footage",
    "Frames",
    "Sampling",
    "duration",
    "find_videos",
    "sample",
    "sample_arrays",
    "shots",
]
