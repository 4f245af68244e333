"""What the decoder learns: each clip's best captions from its shortlists, with video or without."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch

from clipsay.decoding.consensus import agreement
from clipsay.graphs import Array, Floats
from clipsay.grounding.grounder import Grounder
from clipsay.grounding.shortlist import in_style, shortlist
from clipsay.progress import track
from clipsay.runtime.protocol import Arrays
from clipsay.training.examples import Example
from clipsay.training.grounded.corpus import Numbered, mentions

_GLIMPSES = 4  # Of each clip. With one, the decoder would learn its list by heart.
_CLIPS_AT_ONCE = 8
_CLARITY = 0.8  # Text matches itself better than video does; this evens the two out.
_BEST_SHARE, _FEWEST = 0.4, 3  # Of a clip's captions, for each style.
_UNCONFIRMED = 0.12
_WORTH_OF_A_WORD, _LONG = 0.08, 12  # A specific caption needs room, up to this many words.


def examples(
    grounder: Grounder,
    frames: Floats,
    clips: Sequence[Sequence[Numbered]],
    size: int,
    random: np.random.Generator,
) -> list[Example]:
    """`clips` are the first rows of the grounder's memory; `frames` are of the first clips."""
    made = []
    batches = np.array_split(np.arange(len(clips)), len(clips) // _CLIPS_AT_ONCE + 1)
    for rows in track(batches, "Imagining", len(batches)):
        for row, glimpses in zip(rows, _glimpses(grounder, frames, rows, random), strict=True):
            lists = [shortlist(grounder.senses.concepts, shares, size) for shares in glimpses]
            for brief, best in zip((True, False), _best(clips[row], grounder), strict=True):
                made.append(Example(partial(_any_of, lists, brief), best))
    return made


def _glimpses(
    grounder: Grounder, frames: Floats, rows: Array, random: np.random.Generator
) -> Floats:
    """Concept shares as a video might give them, (rows, glimpses, concepts)."""
    senses, repeated = grounder.senses, rows.repeat(_GLIMPSES)
    donors = random.integers(len(frames), size=len(repeated))
    glimpses = _imagined(grounder, frames, repeated, donors).reshape(len(rows), _GLIMPSES, -1)
    if len(real := rows[rows < len(frames)]):
        # Once as a stranger would see it, and once recalling itself, as its like will later.
        glimpses[: len(real), 0] = grounder.shares(senses.evidence(frames[real], real[:, None]))
        familiar = grounder.shares(senses.evidence(frames[real]))
        glimpses[: len(real), 1] = list(map(senses.recognised, frames[real], familiar))
    return glimpses


def _imagined(grounder: Grounder, frames: Floats, rows: Array, donors: Array) -> Floats:
    """Concept shares for clips that have no video, as uncertain as those of real ones.

    Each borrows a real clip's frames, with the part that its captions explain swapped for its own.
    """
    senses = grounder.senses
    theirs, keys = senses.described.keys[donors], senses.described.keys[rows]
    parts = zip(*map(senses.space.parts, (frames[donors], theirs, keys)), strict=True)
    swapped = [
        borrowed + (borrowed @ old[..., None]) * (_CLARITY * new - old)[:, None]
        for borrowed, old, new in parts
    ]
    hidden = np.column_stack([rows, donors])
    return grounder.shares(senses.evidence(np.concatenate(swapped, -1), hidden))


def _any_of(lists: Sequence[Arrays], brief: bool) -> Arrays:
    return in_style(lists[int(torch.randint(len(lists), ()))], brief)


def _best(captions: Sequence[Numbered], grounder: Grounder) -> list[list[Numbered]]:
    """Those that agree most with the others, then those that say most of what the others say."""
    concepts = grounder.senses.concepts
    agreed = agreement(captions, concepts.rarity[concepts.of_word])
    said = mentions(captions, concepts)
    used = np.unique(said.indices)
    said = said[:, used].toarray()
    others = (said.sum(0) - said) / len(captions)
    # A word that the others confirm counts by how much it tells; one that they do not, against.
    telling = (said * (np.sqrt(others) - _UNCONFIRMED) * concepts.rarity[used]).sum(1)
    lengths = np.array(list(map(len, captions)))
    telling += _WORTH_OF_A_WORD * lengths.clip(max=_LONG)
    count = max(_FEWEST, round(_BEST_SHARE * len(captions)))
    scores = agreed.sum(1) - agreed.diagonal(), telling
    return [[captions[i] for i in np.argsort(-s, kind="stable")[:count]] for s in scores]
