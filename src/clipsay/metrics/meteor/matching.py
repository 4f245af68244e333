"""Every way in which words of a prediction could match words of one of its references."""

from collections import defaultdict
from collections.abc import Callable, Iterable

import numpy as np

from clipsay.metrics.meteor.lexicon import lexicon
from clipsay.metrics.meteor.paraphrases import Spans, paraphrases
from clipsay.metrics.ngrams import Ints, References, Sentences, ranges

EXACT, STEM, SYNONYM, PARAPHRASE = range(4)


def candidates(predictions: Sentences, references: References) -> Ints:
    """Rows of (stage, start and length in the prediction, start and length in the reference).

    Starts index the words of all sentences. The rows are sorted by their start in the reference,
    and then in the order that the Java program tries them, on which its ties depend.
    """
    parts = [*_word_matches(predictions, references), *_phrase_matches(predictions, references)]
    matches = np.concatenate(parts)
    return matches[np.argsort(matches[:, 3], kind="stable")]


def _word_matches(predictions: Sentences, references: References) -> Iterable[Ints]:
    said, known = (
        Spans(np.arange(len(side.words)), np.ones_like(side.words), side.words)
        for side in (predictions, references)
    )
    stem, senses = lexicon().stem, lexicon().senses
    stages: list[Callable[[str], list[str]]] = [lambda w: [w], lambda w: [stem(w)], senses]
    for stage, keys in enumerate(stages):
        holders = defaultdict(list)
        for word in predictions.vocabulary:
            for key in keys(word):
                holders[key].append(word)
        links = [
            (predictions.vocabulary[word], number)
            for other, number in references.vocabulary.items()
            for word in {word for key in keys(other) for word in holders.get(key, ())}
            if stage == EXACT or word != other
        ]
        ours, theirs = np.array(links, np.int64).reshape(-1, 2).T
        yield _linked(stage, predictions, said, ours, references, known, theirs)[0]


def _phrase_matches(predictions: Sentences, references: References) -> Iterable[Ints]:
    """The table is not symmetric, so it is read both ways. A pair found twice counts twice."""
    table = paraphrases()
    (said, our_phrases), (known, their_phrases) = table.spans(predictions), table.spans(references)

    theirs, ours = table.links(their_phrases, our_phrases)
    found, link = _linked(PARAPHRASE, predictions, said, ours, references, known, theirs)
    yield found[np.lexsort((found[:, 1], link, found[:, 4]))]

    ours, theirs = table.links(our_phrases, their_phrases)
    found, link = _linked(PARAPHRASE, predictions, said, ours, references, known, theirs)
    yield found[np.lexsort((link, found[:, 2], found[:, 1]))]


def _linked(
    stage: int,
    predictions: Sentences,
    said: Spans,
    ours: Ints,
    references: References,
    known: Spans,
    theirs: Ints,
) -> tuple[Ints, Ints]:
    """The matches within a clip between spans whose numbers are linked, and the link of each."""
    span, link = _equal(said.number, ours)
    useful = np.flatnonzero(np.isin(known.number, theirs))
    clips = len(predictions)
    pair, other = _equal(
        theirs[link] * clips + predictions.owner[said.start[span]],
        known.number[useful] * clips + references.clip[references.owner[known.start[useful]]],
    )
    span, other = span[pair], useful[other]
    columns = [said.start[span], said.length[span], known.start[other], known.length[other]]
    return np.column_stack([np.full_like(span, stage), *columns]), link[pair]


def _equal(left: Ints, right: Ints) -> tuple[Ints, Ints]:
    """Every pair of indices at which `left` and `right` hold the same value."""
    order = np.argsort(right)
    right = right[order]
    begin = np.searchsorted(right, left)
    ours, theirs = ranges(begin, np.searchsorted(right, left, "right") - begin)
    return ours, order[theirs]
