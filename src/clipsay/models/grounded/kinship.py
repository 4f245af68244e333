"""Which concepts make a word true, by WordNet: "sofa" and "couch" each other, "dog" "animal"."""

from collections import defaultdict
from collections.abc import Sequence
from typing import cast

import numpy as np

from clipsay.arrays import Array, Floats
from clipsay.models.grounded.concepts import KINDS, Concepts
from clipsay.text.tagging import Kind
from clipsay.text.thesaurus import meaning

_MOST, _NOBODY = 16, -1


def implying(lemmas: Sequence[str], kinds: Array, concepts: Concepts) -> Array:
    """(lemmas, some): each one's own concept, if it has one, then the commonest that imply it."""
    below = defaultdict(list)
    for number in np.flatnonzero(concepts.kinds):
        kind = cast(Kind, KINDS[concepts.kinds[number]])
        for sense in meaning(concepts.names[number], kind).implied:
            below[sense].append(number)
    found = np.full((len(lemmas), _MOST), _NOBODY)
    for row, lemma, place in zip(found, lemmas, kinds, strict=True):
        senses = meaning(lemma, cast(Kind, KINDS[place])).senses if place else ()
        kin = sorted(
            {n for sense in senses for n in below[sense]}, key=lambda n: -concepts.prior[n]
        )
        own = [concepts.numbers[lemma]] if lemma in concepts.numbers else []
        kept = list(dict.fromkeys([*own, *kin]))[:_MOST]
        row[: len(kept)] = kept
    return found


def pooled(shares: Floats, kin: Array) -> Floats:
    """The sum over each row of `kin`. It is above zero, so that it has a logarithm."""
    total: Floats = (shares[kin] * (kin != _NOBODY)).sum(-1) + 1e-6
    return total
