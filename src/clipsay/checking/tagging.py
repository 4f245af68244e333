"""Which of some labels each video shows, and when."""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing

from clipsay.arrays import sigmoid
from clipsay.checking.claims import Claim, read_claim
from clipsay.checking.clips import ClipChecker, as_file
from clipsay.datasets import Clip
from clipsay.errors import CaptionError, UsageError, VideoError
from clipsay.features.reader import Parts, readable
from clipsay.results import Failure, Tag

MOST_LABELS, LONGEST_LABEL = 100, 200


def read_labels(labels: str | Sequence[str]) -> dict[str, Claim]:
    """Refuses any that cannot be checked, before a video is read."""
    given = re.split(r"[,;\n]", labels) if isinstance(labels, str) else labels
    names = [name for name in dict.fromkeys(" ".join(each.split()) for each in given) if name]
    if not 0 < len(names) <= MOST_LABELS:
        raise UsageError(f"--labels: give from 1 to {MOST_LABELS}, as in person,animal,car")
    claims = {}
    for name in names:
        if len(name) > LONGEST_LABEL:
            raise UsageError(f"--labels: one is over the limit of {LONGEST_LABEL} characters")
        try:
            claims[name] = read_claim(name, what="label")
        except CaptionError as error:
            raise UsageError(f"--labels: {name}: {error}") from error
    return claims


def tag_clips(
    inputs: Sequence[Clip | Failure], labels: dict[str, Claim], checker: ClipChecker
) -> Iterator[Tag | Failure]:
    clips = [as_file(clip) for clip in inputs if isinstance(clip, Clip)]
    with closing(checker.reader.parts(clips, shots=True)) as each:
        for item in inputs:
            try:
                yield from (
                    [item]
                    if isinstance(item, Failure)
                    else _tags(item, next(each), labels, checker)
                )
            except VideoError as error:
                assert isinstance(item, Clip)
                yield Failure.of(item, error)


def _tags(clip: Clip, parts: Parts, labels: dict[str, Claim], checker: ClipChecker) -> list[Tag]:
    best = dict.fromkeys(labels, 0.0)
    spans: dict[str, list[tuple[float, float]]] = {label: [] for label in labels}
    warning = None
    for part in map(readable, parts):
        verdicts = checker.checker.check(part, [*labels.values()])
        warning = warning or part.warning
        for (label, found), verdict in zip(spans.items(), verdicts, strict=True):
            best[label] = max(best[label], support := float(sigmoid(verdict.odds).min()))
            if support >= 0.5:
                start, end = round(part.start, 3), round(part.end, 3)
                found.append((found.pop()[0] if found and found[-1][1] == start else start, end))
    return [
        Tag(str(clip.video), label, round(best[label], 4), tuple(found), clip.id or None, warning)
        for label, found in spans.items()
    ]
