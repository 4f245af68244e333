"""Stores SigLIP2's vectors of the commonest keywords, which spares most captions its text side.

python tools/embed_keywords.py DATA PACKAGES WORK
"""

import json
from collections import Counter

import numpy as np
from labelled import arguments, labelled, labelled_phrases, references
from safetensors.numpy import save

from clipsay.backbones.graphs import Engine
from clipsay.backbones.recipe import SIGLIP
from clipsay.backbones.texts import text_vectors
from clipsay.checking.claims import Claim
from clipsay.checking.evidence import KEYWORDS
from clipsay.checking.phrases import phrases_of

COUNT = 4000


def keywords(texts):
    return {phrase.keyword for text in texts for phrase in phrases_of(*Claim.of(text))}


def main():
    data, *folders = arguments(__doc__)
    clips = [keywords(captions) for captions in references(data, "train").values()]
    # The labels are in the default model's own words, so they count for more.
    for row in labelled("captions", data, *folders):
        clips += [keywords([row["caption"], row.get("more", "")])] * 3
    for _, (true, false) in labelled_phrases(data, *folders):
        clips += [{phrase.keyword for phrase in true + false}] * 2
    counts = Counter(word for clip in clips for word in sorted(clip))
    words = sorted(word for word, _ in counts.most_common(COUNT))
    vectors = text_vectors(SIGLIP.name, words, Engine())
    rounded = np.rint(127 * vectors / np.abs(vectors).max(1, keepdims=True)).astype(np.int8)
    KEYWORDS.write_bytes(save({"vectors": rounded}, {"words": json.dumps(words)}))


if __name__ == "__main__":
    main()
