"""Which of a span's keyframes are worth a pass of the vision-language model's image tower."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import get_args

import numpy as np

from clipsay.arrays import Array, Floats, unit
from clipsay.video.camera import Camera
from clipsay.video.keyframes import Blank, Keyframes

_ALIKE = 0.93  # A cosine. Keyframes as near as this to the typical one add nothing to it.
_EVENT = 0.003  # The least share of a still camera's picture that counts as something passing.
_ARRAYS = "times", "chosen", "pictures", "light"
_CAMERAS, _BLANKS = (None, *get_args(Camera)), (None, *get_args(Blank))


@dataclass(frozen=True)
class Scene:
    """A span as the default model sees it."""

    appearance: Floats  # Each keyframe's unit vector, (frames, width).
    times: Floats  # (frames,)
    chosen: Array  # Which keyframes the pictures are: one or two, or none of a blank.
    pictures: Array  # Their tokens, end to end, (chosen, tokens * width).
    light: Floats  # As `Keyframes.light`.
    camera: Camera | None
    blank: Blank | None

    @classmethod
    def of(cls, streams: Mapping[str, Array]) -> "Scene":
        camera, blank = streams["notes"]
        times, chosen, pictures, light = map(streams.__getitem__, _ARRAYS)
        appearance = unit(streams["appearance"])
        return cls(appearance, times, chosen, pictures, light, _CAMERAS[camera], _BLANKS[blank])


def picture_streams(
    frames: Keyframes, appearance: Floats, tower: Callable[[Array], Mapping[str, Floats]]
) -> dict[str, Array]:
    """What `Scene.of` reads, besides the keyframes' times and appearance."""
    chosen = choose(frames, unit(appearance))
    blank = (
        None if chosen else "noise" if "noise" in frames.blanks else max(map(str, frames.blanks))
    )
    return {
        "chosen": np.array(chosen, int),
        "pictures": np.array(
            [tower(frames.pixels[n][None])["frames"][0] for n in chosen], np.float16
        ),
        "light": frames.light,
        "notes": np.array([_CAMERAS.index(frames.camera), _BLANKS.index(blank)]),
    }


def choose(frames: Keyframes, appearance: Floats) -> list[int]:
    """The typical keyframe, or the two that stand best for all, in order of time."""
    if not (shown := [n for n, blank in enumerate(frames.blanks) if blank is None]):
        return []
    cosines = np.einsum("aw,bw->ab", appearance, appearance[shown])
    typical = max(shown, key=lambda n: cosines[n].sum())
    pairs = list(combinations(shown, 2))
    busiest = max(shown, key=lambda n: frames.foreground[n])
    if frames.foreground[busiest] > max(_EVENT, 4 * frames.foreground[typical]):
        # It shows the empty scene too, which would otherwise be what gets described.
        rest = [n for n in shown if frames.foreground[n] > frames.foreground[busiest] / 4]
        typical, pairs = busiest, [pair for pair in combinations(rest, 2) if busiest in pair]
    if not pairs or cosines[typical].min() > _ALIKE:
        return [typical]
    # Each keyframe counts by its nearer picture. Counting the farther too keeps out odd ones.
    return list(max(pairs, key=lambda p: (cosines[[*p]].max(0) + 0.3 * cosines[[*p]].min(0)).sum()))
