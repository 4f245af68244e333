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


class Path(NamedTuple):
    cost: int = 0  # Falls as words are matched. Paths are ranked by the first three fields.
    chunks: int = 0
    distance: int = 0
    taken: int = 0  # A bit for each word of the prediction.
    resume: int = 0  # The first word of the reference after the last match.
    chunk_end: int | None = None  # Where in the prediction the open chunk has got to.
    matches: tuple[Match, ...] = ()


_RANK = itemgetter(0, 1, 2)


def align(matches: Sequence[Match], reference_length: int) -> Path:
    """The path that matches the most words, and then has the fewest chunks."""
    ours = Counter(word for match in matches for word in match.words)
    theirs = Counter(word for match in matches for word in match.reference_words)
    options: list[list[Match]] = [[] for _ in range(reference_length + 1)]
    unrivalled = set()
    for match in matches:
        options[match.reference_start].append(match)
        claims = [*map(ours.get, match.words), *map(theirs.get, match.reference_words)]
        if set(claims) == {1}:
            unrivalled.add(match.reference_start)

    # The step past the last word has no options, and so closes the last chunk.
    paths = [Path()]
    for place, here in enumerate(options):
        paths = sorted(_extended(paths, place, here, place not in unrivalled), key=_RANK)[:_BEAM]
    return paths[0]


def _extended(paths: list[Path], place: int, options: list[Match], may_skip: bool) -> list[Path]:
    steps = [(m, (1 << m.length) - 1 << m.start, _gain(m), abs(place - m.start)) for m in options]
    longer = []
    for path in paths:
        cost, chunks, distance, taken, resume, chunk_end, matches = path
        if place < resume:
            longer.append(path)
            continue
        for match, words, gain, shift in steps:
            if taken & words:
                continue
            longer.append(
                Path(
                    cost - gain,
                    chunks + (chunk_end not in (None, match.start)),
                    distance,
                    taken | words,
                    place + match.reference_length,
                    match.start + match.length,
                    (*matches, match),
                )
            )
            # The program charges the distance to the options after this one, not to this one.
            distance += shift
        if may_skip:
            chunks += chunk_end is not None
            longer.append(Path(cost, chunks, distance, taken, resume, None, matches))
    return longer


def _gain(match: Match) -> int:
    """Inexact words count half, and the program rounds down: one such word alone gains nothing."""
    return 2 if match.stage == EXACT else match.length // 2 + match.reference_length // 2
