"""The beam search that picks, from all possible matches, a set that uses no word twice.

It follows the Java program and not the paper, since every published score came from the program.
"""

from collections import Counter
from collections.abc import Sequence
from operator import itemgetter
from typing import NamedTuple

from clipsay.metrics.meteor.matching import EXACT

_BEAM = 40


class Match(NamedTuple):
    stage: int
    start: int  # In the prediction.
    length: int
    reference_start: int
    reference_length: int

    @property
    def words(self) -> range:
        return range(self.start, self.start + self.length)

    @property
    def reference_words(self) -> range:
        return range(self.reference_start, self.reference_start + self.reference_length)


# A partial alignment, as a bare tuple because the search does little but make them:
# - its cost, which falls as words are matched, its chunks, and its distance, by which it is ranked;
# - a bit for each word of the prediction that is taken;
# - the first word of the reference after its last match;
# - where in the prediction its open chunk has got to, if it has one;
# - its matches.
_Path = tuple[int, int, int, int, int, int | None, tuple[Match, ...]]
_RANK = itemgetter(0, 1, 2)


def align(matches: Sequence[Match], reference_length: int) -> tuple[tuple[Match, ...], int]:
    """The matches that cover the most words in the fewest chunks, and the number of chunks."""
    ours = Counter(word for match in matches for word in match.words)
    theirs = Counter(word for match in matches for word in match.reference_words)
    options: list[list[Match]] = [[] for _ in range(reference_length + 1)]
    unrivalled = set()
    for match in matches:
        options[match.reference_start].append(match)
        if {*map(ours.get, match.words), *map(theirs.get, match.reference_words)} == {1}:
            unrivalled.add(match.reference_start)

    # The step past the last word has no options, and so closes the last chunk.
    paths: list[_Path] = [(0, 0, 0, 0, 0, None, ())]
    for place, here in enumerate(options):
        if here or place - 1 in theirs:
            paths = _extended(paths, place, here, may_skip=place not in unrivalled)
            paths = sorted(paths, key=_RANK)[:_BEAM]
    _, chunks, *_, chosen = paths[0]
    return chosen, chunks


def _extended(paths: list[_Path], place: int, options: list[Match], may_skip: bool) -> list[_Path]:
    steps = [
        (m, m.start, m.words.stop, m.reference_words.stop, (1 << m.length) - 1 << m.start, _gain(m))
        for m in options
    ]
    longer = []
    for path in paths:
        cost, chunks, distance, taken, resume, chunk_end, chosen = path
        if place < resume:
            longer.append(path)
            continue
        for match, start, end, after, words, gain in steps:
            if not taken & words:
                count = chunks + (chunk_end is not None and chunk_end != start)
                longer.append(
                    (cost - gain, count, distance, taken | words, after, end, (*chosen, match))
                )
                # The program charges the distance to the options after this one, not to this one.
                distance += abs(place - start)
        if may_skip:
            count = chunks + (chunk_end is not None)
            longer.append((cost, count, distance, taken, resume, None, chosen))
    return longer


def _gain(match: Match) -> int:
    """Inexact words count half, and the program rounds down: one such word alone gains nothing."""
    return 2 if match.stage == EXACT else match.length // 2 + match.reference_length // 2
