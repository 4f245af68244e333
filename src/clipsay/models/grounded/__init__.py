"""A small captioner that scores words against the video first, and then writes from those words.

A *concept* is a lemma, such as "dog" for "dog" and "dogs". Its *share* in a clip is the fraction
of the clip's captions that mention it. In the order that a caption is made:

    evidence.py   Similar training clips and frame-word similarity, as inputs for each concept.
    grounder.py   From those inputs to each concept's share, and to each word's support.
    network.py    An LSTM that chooses among the likeliest words. It never sees the frames.
    search.py     Its beam search, which also consults grammar.py and ngrams.py.
    hedging.py    Replaces doubtful nouns with general ones.

captioner.py calls them, and training/setup.py fits them. See docs/grounded.md.
"""
