"""Receipts for what clipsay wrote, in a hidden file beside it.

They tell our files from other people's, and finished videos from unfinished ones. They are not in
the cache, so that a run resumes on another machine, or after the cache was deleted.
"""

import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from clipsay.storage import atomic


class Receipt(NamedTuple):
    """Says that a file with this digest ends in one input's results, from the byte `start` on."""

    digest: str  # Of the file's name and all of its text.
    after: str  # The digest before the last addition.
    start: int
    source: str  # Which input.
    style: str  # The model, the options and the format.
    stamp: str | None  # The state that the video was in; None until all its results are there.


class Journal:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.receipts: dict[str, Receipt] = {}  # By digest.
        with suppress(FileNotFoundError), path.open("rb") as lines:
            for line in lines:
                with suppress(ValueError, TypeError):  # A kill may have torn it.
                    receipt = Receipt(*json.loads(line))
                    self.receipts[receipt.digest] = receipt

    def add(self, receipts: list[Receipt]) -> None:
        """Comes before the writing that they vouch for, so that no kill can part the two."""
        with self._path.open("a") as file:
            file.writelines(_lines(receipts))
        self.receipts.update((receipt.digest, receipt) for receipt in receipts)

    def keep_only(self, receipts: list[Receipt]) -> None:
        with atomic(self._path) as draft, draft.open("w") as file:
            file.writelines(_lines(receipts))
        self.receipts = {receipt.digest: receipt for receipt in receipts}


def _lines(receipts: list[Receipt]) -> Iterable[str]:
    """The break comes first, to end any torn line."""
    return (f"\n{json.dumps(receipt)}" for receipt in receipts)
