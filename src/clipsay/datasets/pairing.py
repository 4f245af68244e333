"""Which prediction belongs to which references."""

from collections.abc import Sequence
from pathlib import Path

from clipsay.datasets.clip import Clip
from clipsay.errors import DatasetError


def pair(
    predictions: Sequence[Clip], references: Sequence[Clip], *, subset: bool = False
) -> list[tuple[Clip, Clip]]:
    """Each prediction beside its references, in the order of the references."""
    by_stem = {Path(clip.id).stem: clip for clip in predictions}
    pairs = [
        (by_stem[stem], clip) for clip in references if (stem := Path(clip.id).stem) in by_stem
    ]
    if not subset and not len(pairs) == len(predictions) == len(references):
        raise DatasetError("the predictions and the references are not of the same clips")
    return pairs
