"""Which prediction belongs to which references."""

import math
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from clipsay.datasets.clip import Clip
from clipsay.datasets.messages import counted, quote
from clipsay.datasets.names import NameIndex, composed, every_name
from clipsay.errors import DatasetError

TOLERANCE = 0.25  # Seconds: room for rounding, and for a span that is snapped to frames.


@dataclass(frozen=True)
class _Match:
    prediction: Clip
    references: list[int]  # Places in the references; more than one is an ambiguity.
    strength: float  # Infinite for an id, else greater the more of the path agrees.


def pair(
    predictions: Sequence[Clip], references: Sequence[Clip], *, subset: bool = False
) -> list[tuple[Clip, Clip]]:
    """Each prediction beside its references, in the order of the references.

    A prediction in the result has exactly one caption; a reference has at least one, none blank.
    Anything left over on either side is an error, unless `subset` asks for what both have.
    """
    if repeats := [name for name, n in Counter(clip.id for clip in references).items() if n > 1]:
        raise DatasetError(counted(repeats, "id", "given to several references"))
    matches = _matches(predictions, references)
    claims: defaultdict[int, list[Clip]] = defaultdict(list)
    for match in matches:
        for at in match.references:
            claims[at].append(match.prediction)
    _refuse_ambiguity(matches, claims, references)

    pairs, missing, failed, unlabelled = [], [], [], []
    for at, reference in enumerate(references):
        prediction = next((clip for clip in claims[at] if clip.captions), None)
        captions = tuple(filter(str.strip, reference.captions))
        if not captions:
            unlabelled.append(reference.id)
        elif prediction is None:
            missing.append(reference.id)
            failed += [clip for clip in claims[at] if clip.error]
        else:
            pairs.append((prediction, replace(reference, captions=captions)))
    extra = [match.prediction for match in matches if not match.references]
    if not pairs or (not subset and (missing or extra or unlabelled)):
        advice = "; --subset scores the clips that both have" if pairs else "; no clip is in both"
        raise DatasetError(_leftovers(missing, failed, extra, unlabelled) + advice)
    return pairs


def clear_pairs(clips: Sequence[Clip], others: Sequence[Clip]) -> list[tuple[Clip, Clip]]:
    """The clips that match by id, or else one to one. The rest are left out, and are no error."""
    matches = _matches(clips, others)
    claims = Counter(at for match in matches for at in match.references)
    return [
        (match.prediction, others[match.references[0]])
        for match in matches
        if match.strength == math.inf or [claims[at] for at in match.references] == [1]
    ]


def unmatched(
    predictions: Sequence[Clip], references: Sequence[Clip]
) -> tuple[list[Clip], list[Clip]]:
    """The predictions that fit no reference, and the references that no prediction fits."""
    matches = _matches(predictions, references)
    claimed = {at for match in matches for at in match.references}
    return (
        [match.prediction for match in matches if not match.references],
        [clip for at, clip in enumerate(references) if at not in claimed],
    )


def _matches(predictions: Sequence[Clip], references: Sequence[Clip]) -> list[_Match]:
    finder = _Finder(references)
    return _best_only([finder.match(clip) for clip in predictions])


class _Finder:
    """The references that a prediction names: by id, else by path or stem and then by span."""

    def __init__(self, references: Sequence[Clip]) -> None:
        self._references = references
        self._by_id = {composed(clip.id): at for at, clip in enumerate(references)}

    def match(self, prediction: Clip) -> _Match:
        at = self._by_id.get(composed(prediction.id))
        if at is not None:
            return _Match(prediction, [at], math.inf)
        strength, named = self._by_name.find(every_name(prediction))
        return _Match(prediction, self._with_span(prediction, named)[:2], strength)

    @cached_property
    def _by_name(self) -> NameIndex[int]:
        places = sorted(range(len(self._references)), key=self._start)
        return NameIndex((every_name(self._references[at]), at) for at in places)

    def _start(self, at: int) -> float:
        """Whole videos sort before any span."""
        clip = self._references[at]
        return (clip.start or 0.0) if clip.has_span else -math.inf

    def _with_span(self, prediction: Clip, named: list[int]) -> list[int]:
        """Of references sorted by start: the closest to the span, else the whole videos."""
        whole = [at for at in named[:2] if not self._references[at].has_span]
        if not prediction.has_span:
            return whole or named
        start = prediction.start or 0.0
        first = bisect_left(named, start - TOLERANCE, key=self._start)
        last = bisect_right(named, start + TOLERANCE, key=self._start)
        gaps = {at: _gap(prediction, self._references[at]) for at in named[first:last]}
        least = min([TOLERANCE, *gaps.values()])
        return [at for at, gap in gaps.items() if gap == least] or whole


def _gap(prediction: Clip, reference: Clip) -> float:
    gap = abs((prediction.start or 0.0) - (reference.start or 0.0))
    if prediction.end is None or reference.end is None:
        return gap
    return max(gap, abs(prediction.end - reference.end))


def _best_only(matches: list[_Match]) -> list[_Match]:
    """Once `cats/1.mp4` has its own prediction, one for `dogs/1.mp4` is of some other clip."""
    best: dict[int, _Match] = {}
    for match in sorted(matches, key=lambda match: match.strength):
        best.update(dict.fromkeys(match.references, match))

    def has_better(match: _Match, at: int) -> bool:
        video, rival = match.prediction.video, best[at]
        return rival.strength > match.strength and video not in (None, rival.prediction.video)

    return [
        replace(match, references=[])
        if all(has_better(match, at) for at in match.references)
        else match
        for match in matches
    ]


def _refuse_ambiguity(
    matches: list[_Match], claims: dict[int, list[Clip]], references: Sequence[Clip]
) -> None:
    """Faults that no choice of subset mends."""
    if ambiguous := [match for match in matches if len(match.references) > 1]:
        fault = counted(
            [match.prediction.id for match in ambiguous],
            "prediction",
            "with an ambiguous stem or span",
        )
        one, other = (quote(references[at].id) for at in ambiguous[0].references)
        raise DatasetError(f"{fault}: the first fits both {one} and {other}")
    duplicated = {
        references[at].id: clips
        for at, clips in claims.items()
        if sum(len(clip.captions) for clip in clips) > 1
    }
    if duplicated:
        fault = counted(duplicated, "clip", "with duplicate predictions")
        raise DatasetError(fault + _why_duplicated(next(iter(duplicated.values()))))


def _why_duplicated(clips: list[Clip]) -> str:
    if len(clips) == 1:
        return "; predictions have one caption a clip, and come before the references"
    if len({clip.video for clip in clips} - {None}) > 1:
        return f": an ambiguous stem fits both {quote(clips[0].id)} and {quote(clips[1].id)}"
    if all(clip.has_span for clip in clips):
        return "; to score whole videos, caption them with --no-shots"
    return ""


def _leftovers(
    missing: list[str], failed: list[Clip], extra: list[Clip], unlabelled: list[str]
) -> str:
    faults = []
    if missing:
        faults.append(counted(missing, "clip", "with no prediction"))
    if failed:
        faults[-1] += f", of which {len(failed)} failed to be captioned ({quote(failed[0].error)})"
    if extra:
        faults.append(counted([clip.id for clip in extra], "prediction", "with no clip"))
    if unlabelled:
        faults.append(counted(unlabelled, "clip", "with no reference caption"))
    return "; ".join(faults) or "nothing to score"
