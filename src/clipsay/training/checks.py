"""Everything that is wrong with a dataset, found before the first step and told at once."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from clipsay.datasets import Clip
from clipsay.errors import DatasetError
from clipsay.features.store import Store
from clipsay.text.tokens import caption_words

_MOST_LISTED = 25  # Of each kind.


def without_blanks(clips: Sequence[Clip]) -> list[Clip]:
    return [replace(clip, captions=tuple(filter(caption_words, clip.captions))) for clip in clips]


def check(
    captioned: Sequence[Clip], clips: Sequence[Clip], store: Store, widths: Mapping[str, int]
) -> None:
    """`captioned` must have captions, and `clips` features, of these `widths` if any are given."""
    silent = [f"{clip.id}: has no caption" for clip in captioned if not clip.captions]
    if faults := _listed(silent) + _listed(store.faults(clips, widths)):
        raise DatasetError("\n".join(faults))


def extract(clips: Sequence[Clip], store: Store) -> None:
    """It can take hours, so it comes after every other check."""
    if faults := _listed(store.fill(clips)):
        raise DatasetError("\n".join(faults))


def _listed(faults: Sequence[str]) -> list[str]:
    distinct = list(dict.fromkeys(faults))
    more = len(distinct) - _MOST_LISTED
    return distinct[:_MOST_LISTED] + [f"and {more} more like these"] * (more > 0)
