"""What each auxiliary head learns to say of a clip (THVC section 3.2)."""

from collections import Counter
from collections.abc import Collection, Sequence
from functools import lru_cache

from clipsay.datasets import Clip
from clipsay.text.tagging import content_words
from clipsay.training.examples import Labels

_MOST_LABELS = 1000


@lru_cache(maxsize=2**14)  # An experiment labels the same clips for each of its runs.
def clip_labels(clip: Clip) -> Labels:
    """By the stream whose head predicts them: lemmas from all of its captions, and its category."""
    words = [word for caption in clip.captions for word in content_words(caption)]
    return {
        "appearance": {clip.category} if clip.category else set(),
        "motion": {word.lemma for word in words if word.kind == "action"},
        "object": {word.lemma for word in words if word.kind == "object"},
    }


def label_names(labels: Sequence[Labels], streams: Collection[str]) -> dict[str, tuple[str, ...]]:
    """Each head's commonest labels. A stream with none, as without categories, gets no head."""
    names = {}
    for stream in streams:
        counts = Counter(label for clip in labels for label in sorted(clip.get(stream, ())))
        if counts:
            names[stream] = tuple(label for label, _ in counts.most_common(_MOST_LABELS))
    return names
