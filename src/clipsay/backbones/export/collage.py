"""Made-up frames that drive a backbone's channels over much the same ranges as real ones."""

import numpy as np
from numpy.typing import NDArray

_DISTINCT = 4  # Further frames repeat these.


def collages(count: int, size: int) -> NDArray[np.uint8]:
    """Shaded, grainy discs and boxes of every scale, the small on the large ("dead leaves")."""
    random = np.random.default_rng(0)
    rows, columns = np.mgrid[:size, :size] / size
    frames = np.zeros((min(count, _DISTINCT), size, size, 3))
    for frame in frames:
        for radius in np.geomspace(1.5, 0.01, 120):
            squash = random.uniform(0.3, 1)
            down, across = rows - random.random(), columns - random.random()
            distance = np.hypot if random.random() < 0.5 else np.maximum
            inside = distance(abs(down) * squash, abs(across) / squash) < radius
            colour = random.uniform(0, 255) + random.normal(0, 30, 3)
            shade = random.normal(0, 80) * down[inside] + random.normal(0, 4, inside.sum())
            frame[inside] = colour + shade[:, None]
    return np.resize(frames.clip(0, 255).astype(np.uint8), (count, size, size, 3))
