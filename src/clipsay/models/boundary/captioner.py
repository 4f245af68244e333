"""Captions that also say where the network's binary gates divide the clip and the sentence."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from clipsay.arrays import Array, Arrays, stack_streams
from clipsay.features.extractor import Features
from clipsay.models.beam import Network
from clipsay.models.recurrent.captioner import RecurrentCaptioner
from clipsay.results import Caption
from clipsay.text.vocabulary import START


class Boundaries(NamedTuple):
    """Each is None for a network without that gate."""

    frames: list[int] | None  # Those that open a new chunk of the video.
    words: list[int] | None  # Those that open a new phrase.


class BoundaryCaptioner(RecurrentCaptioner):
    def _caption(self, features: Features, tokens: list[int]) -> Caption:
        streams, mask = stack_streams([features.streams], self._frames)
        found = find_boundaries(self._network, streams, mask, tokens)
        words = self._vocabulary.decode(tokens)
        return _divided(super()._caption(features, tokens), found, words, frames=int(mask.sum()))


def find_boundaries(
    network: Network, streams: Arrays, mask: Array, tokens: Sequence[int]
) -> Boundaries:
    """Of one clip, by reading its finished sentence again."""
    memory, state = network.encode(streams, mask)
    frames = np.flatnonzero(memory["boundaries"]).tolist() if "boundaries" in memory else None
    if "boundary" not in state:
        return Boundaries(frames, None)
    words = []
    # The step that writes a word also decides whether the phrase ends with it.
    for written, token in enumerate([START, *tokens][: len(tokens) - 1], 1):
        _, state = network.step(memory, state, np.array([[token]]))
        if state["boundary"].item():
            words.append(written)
    return Boundaries(frames, words)


def _divided(caption: Caption, found: Boundaries, words: list[str], frames: int) -> Caption:
    if found.words is not None:
        spans = pairwise([0, *found.words, len(words)])
        caption = replace(caption, phrases=tuple(" ".join(words[a:b]) for a, b in spans))
    if found.frames is not None:
        caption = replace(caption, boundary_frames=tuple(found.frames))
        # Each frame stands for an equal part of the span, and a boundary is where that part begins.
        if part := (caption.end - caption.start) / frames:
            times = (round(caption.start + frame * part, 3) for frame in found.frames)
            caption = replace(caption, video_boundaries=tuple(times))
    return caption
