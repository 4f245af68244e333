"""Annotation and prediction layouts, read into one record type."""

from clipsay.datasets.clip import Clip
from clipsay.datasets.pairing import pair
from clipsay.datasets.reading import is_dataset, read_dataset

__all__ = ["Clip", "is_dataset", "pair", "read_dataset"]
