"""Several clips' streams as a network's input."""

from collections.abc import Sequence

import numpy as np

from clipsay.graphs import Array
from clipsay.runtime.protocol import Arrays


def stack_streams(clips: Sequence[Arrays], frames: int = 0) -> tuple[Arrays, Array]:
    """Gives the streams and the mask of their real frames.

    A clip with fewer frames than another, or than `frames`, is padded with zeros.
    """
    lengths = np.array([len(next(iter(clip.values()))) for clip in clips])
    longest = max(frames, lengths.max())

    def padded(rows: Array, length: int) -> Array:
        return rows if length == longest else np.pad(rows, [(0, longest - length), (0, 0)])

    streams = {
        name: np.stack([padded(clip[name], n) for clip, n in zip(clips, lengths, strict=True)])
        for name in clips[0]
    }
    return streams, np.arange(longest) < lengths[:, None]
