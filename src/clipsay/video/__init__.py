"""A file to timestamped frames and shots. The only user of PyAV."""

from clipsay.video.footage import Footage, Frames, Sampling
from clipsay.video.reading import sample

__all__ = ["Footage", "Frames", "Sampling", "sample"]
