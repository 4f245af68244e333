"""What the decoder learns: each clip's best captions from its shortlists, with video or without."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch

from clipsay.arrays import Arrays, Floats
from clipsay.models.grounded.grounder import Grounder, Sight
from clipsay.models.grounded.shortlist import in_style, shortlist
from clipsay.models.grounded.training.consensus import agreement
from clipsay.models.grounded.training.corpus import Numbered, mentions
from clipsay.models.grounded.training.imagining import Imagination
from clipsay.progress import track
from clipsay.training.examples import Example

_GLIMPSES = 4  # Of each clip. With one, the decoder would learn its list by heart.
_BEST_SHARE, _FEWEST = 0.4, 3  # Of a clip's captions, for each style.
_UNCONFIRMED = 0.12
_WORTH_OF_GRAMMAR = 1.2  # In standard deviations of merit.
_WORTH_OF_A_WORD, _LONG = 0.08, 12  # A specific caption needs room, up to this many words.


def examples(
    grounder: Grounder,
    frames: Floats,
    clips: Sequence[Sequence[Numbered]],
    size: int,
    random: np.random.Generator,
) -> list[Example]:
    """`clips` are the first rows of the grounder's memory; `frames` are of the first clips."""
    made, imagination = [], Imagination(grounder.senses, frames)

    def glimpse(row: int, turn: int) -> Sight:
        if row < len(frames) and turn < 2:
            # Once recalling itself, as its like will later, and once as a stranger would see it.
            return grounder.weigh(frames[row], [row] if turn else [])
        donor = int(random.integers(len(frames)))
        return grounder.weigh(imagination.frames(row, donor), [row, donor])

    for row, captions in enumerate(track(clips, "Imagining", len(clips))):
        sights = (glimpse(row, turn) for turn in range(_GLIMPSES))
        lists = [shortlist(grounder.senses.concepts, sight, size) for sight in sights]
        for brief, best in zip((True, False), _best(captions, grounder), strict=True):
            made.append(Example(partial(_any_of, lists, brief, row), best))
    return made


def _any_of(lists: Sequence[Arrays], brief: bool, row: int) -> Arrays:
    listed = lists[int(torch.randint(len(lists), ()))]
    return in_style(listed, brief) | {"clip": np.array([row])}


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
    is_whole = np.array(list(map(grounder.usage.is_grammatical, captions)))
    merits = agreed.sum(1) - agreed.diagonal(), telling
    scores = [merit + _WORTH_OF_GRAMMAR * merit.std() * is_whole for merit in merits]
    return [[captions[i] for i in np.argsort(-s, kind="stable")[:count]] for s in scores]
