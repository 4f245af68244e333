"""What a sentence means as a whole, and how well that picks out a clip.

A sentence encoder is distilled into one vector a concept, so that a search can weigh every next
word by the meaning that it would lead to.
"""

from dataclasses import dataclass

import numpy as np

from clipsay.arrays import Array, Floats, unit

# What people would mention is safe. What its whole topic shares does not set a clip apart, and how
# it looks does.
_BY_TOPIC, _BY_VIEW, _BY_LOOK = -0.7, 1.3, 0.025
_SLACK = 0.04  # A small word's worth of length, so that an empty sentence fits nothing.


@dataclass(frozen=True)
class Gist:
    concepts: Floats  # (concepts, meaning): a sentence is the sum of those that it mentions.
    views: Floats  # (width, meaning): from a clip's query to the meanings that would match it.

    def pulls(self, shares: Floats, topic: Floats, query: Floats, looks: Floats) -> Floats:
        """How far each concept takes a sentence towards the clip."""
        said, usual = unit(np.array([shares, topic]) @ self.concepts)
        aim = unit(said + _BY_TOPIC * usual + _BY_VIEW * unit(query @ self.views))
        return self.concepts @ aim + _BY_LOOK * looks


def aptness(pull: Array, squared_length: Array) -> Array:
    """Of sentences, from the sums of their concepts' pulls and vectors: about a cosine."""
    cosine: Array = pull / np.sqrt(squared_length + _SLACK)
    return cosine
