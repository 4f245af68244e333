"""Distils the package's tagger from the labels that `label_tagger_corpus.py` wrote.

python tools/train_tagger.py labels.json
"""

import argparse
import json
import random
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path
from typing import NamedTuple

import torch
from safetensors.torch import save
from torch import nn

from clipsay.backbones import hub
from clipsay.text.lexicon import Lexicon
from clipsay.text.tagging import LAYERS, TAGS, WEIGHTS, WINDOW, features, normalised

WIDTH = 64
FEATURES = 6000
EPOCHS = 4
BATCH = 128
WORD_DROPOUT = 0.08


class Token(NamedTuple):
    """A word as spaCy labelled it."""

    text: str
    pos: str
    penn: str
    lemma: str
    relation: str

    @property
    def tag(self):
        if self.pos in ("NOUN", "PROPN"):
            return "noun+" if self.penn.endswith("S") else "noun"
        if self.pos == "VERB" and self.lemma != "be":
            return "verb" if self.penn in ("VB", "VBP") else "verb+"
        return "adj" if self.pos in ("ADJ", "NUM") else "other"

    def inflected(self, text, penn):
        return self._replace(text=text, penn=penn)


class Network(nn.Module):
    def __init__(self, features):
        super().__init__()
        self.embedding = nn.Embedding(features + 1, WIDTH, padding_idx=features)
        self.embedding.weight.data *= 0.1
        self.layers = nn.ModuleList(nn.Linear(WINDOW * WIDTH, WIDTH) for _ in range(LAYERS))
        self.output = nn.Linear(WIDTH, len(TAGS))

    def forward(self, rows):
        """rows: (batch, words, features of a word)."""
        hidden = self.embedding(rows).sum(2)
        for layer in self.layers:
            padded = nn.functional.pad(hidden, (0, 0, WINDOW // 2, WINDOW // 2))
            shifted = [padded[:, shift : shift + rows.shape[1]] for shift in range(WINDOW)]
            hidden = hidden + layer(torch.cat(shifted, dim=2)).relu()
        return self.output(hidden)

    def tensors(self):
        tensors = {"embedding": self.embedding.weight[:-1]}
        named = {f"layer{index}": layer for index, layer in enumerate(self.layers)}
        for name, layer in (named | {"output": self.output}).items():
            tensors |= {name: layer.weight.T, f"{name}.bias": layer.bias}
        return {name: tensor.detach().half().contiguous() for name, tensor in tensors.items()}


def build_lexicon(labels, sentences):
    """WordNet's verbs, with those of its nouns and adjectives that are in everyday use."""
    tokenizer = hub.fetch("Xenova/all-MiniLM-L6-v2", "tokenizer.json") / "tokenizer.json"
    common = set(json.loads(tokenizer.read_bytes())["model"]["vocab"])
    common |= {token.lemma for sentence in sentences for token in sentence}
    lemmas = {
        part: frozenset(
            word
            for word in words
            if word.isalpha() and len(word) > 1 and (part == "verb" or word in common)
        )
        for part, words in labels["lemmas"].items()
    }
    regular = Lexicon(lemmas, {"noun": {}, "verb": {}})
    irregular = {
        part: {
            form: lemma
            for form, (lemma, *_) in labels["irregular"][part].items()
            if lemma in lemmas[part] and regular.lemma(form, part) != lemma
        }
        for part in regular.irregular
    }
    return Lexicon(lemmas, irregular)


def third_person(verb):
    if verb.endswith(("s", "x", "z", "ch", "sh", "o")):
        return f"{verb}es"
    if verb.endswith("y") and verb[-2] not in "aeiou":
        return f"{verb[:-1]}ies"
    return "has" if verb == "have" else f"{verb}s"


def progressive_clauses(sentences, lexicon):
    """Each "a man is slicing it", where spaCy is surest, as its subject, "is" and predicate."""
    for sentence in sentences:
        for index, token in enumerate(sentence[2:], 2):
            if (token.relation, token.penn, sentence[index - 1].lemma) == ("ROOT", "VBG", "be"):
                if token.lemma in lexicon.lemmas["verb"]:
                    yield sentence[: index - 1], sentence[index - 1], sentence[index:]
                break


def conjugated(predicate, penn, form):
    return [
        token.inflected(form(token.lemma), penn)
        if token.penn == "VBG" and token.relation in ("ROOT", "conj")
        else token
        for token in predicate
    ]


def function_words(*choices):
    return [Token(word, "X", "X", word, "") for word in random.choice(choices).split()]


def statement(subject, be, predicate, pasts):
    """The clause in the simple present or past, or negated, and at times with a pronoun."""
    singular = be.text == "is"
    if random.random() < 0.2:
        pronouns = ("he", "she", "it") if singular else ("they", "we")
        subject = function_words("", "", "then") + function_words(*pronouns)
    adverb = function_words("then") if random.random() < 0.1 else []
    match random.choices(["present", "past", "negated"], [70, 27, 3])[0]:
        case "present" if singular:
            return subject + adverb + conjugated(predicate, "VBZ", third_person)
        case "present":
            return subject + adverb + conjugated(predicate, "VBP", str)
        case "past":
            return (
                subject
                + adverb
                + conjugated(
                    predicate, "VBD", lambda verb: pasts.get(verb) or f"{verb.removesuffix('e')}ed"
                )
            )
    auxiliary = function_words("does" if singular else "do", "did", "ca") + function_words(
        "nt", "not"
    )
    return subject + auxiliary + conjugated(predicate, "VB", str)


def instruction(predicate):
    """The clause in the imperative, at times without articles, as recipes are written."""
    terse = random.random() < 0.4
    return [
        token for token in conjugated(predicate, "VB", str) if not (terse and token.pos == "DET")
    ]


def other_tenses(sentences, lexicon):
    """The corpus is nearly all in one tense, and spaCy often takes "slices" for a noun. So clauses
    with sure labels are rewritten in other tenses and moods, some with another verb."""
    verb_tokens = [token for sentence in sentences for token in sentence if token.pos == "VERB"]
    pasts = {token.lemma: token.text for token in verb_tokens if token.penn == "VBD"}
    pasts |= {
        lemma: form
        for form, lemma in lexicon.irregular["verb"].items()
        if lemma not in pasts and not form.endswith(("ing", "s"))
    }
    verbs = sorted(lexicon.lemmas["verb"] & {token.lemma for token in verb_tokens} - {"be"})
    previous = []
    for subject, be, predicate in progressive_clauses(sentences, lexicon):
        if random.random() < 0.3:
            predicate = [predicate[0]._replace(lemma=random.choice(verbs)), *predicate[1:]]
        yield statement(subject, be, predicate, pasts)
        order = instruction(predicate)
        if random.random() < 0.4:
            yield order
        elif random.random() < 0.5:
            yield previous + function_words("and", "and", "and", "then", "and then") + order
        previous = order


def batches_by_length(sentences, rows_of):
    by_length = defaultdict(list)
    for sentence in sentences:
        by_length[len(sentence)].append(sentence)
    for group in by_length.values():
        random.shuffle(group)
        rows = torch.tensor([[rows_of(token.text) for token in sentence] for sentence in group])
        tags = torch.tensor([[TAGS.index(token.tag) for token in sentence] for sentence in group])
        yield from zip(rows.split(BATCH), tags.split(BATCH), strict=True)


def train(network, batches):
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, 6e-3, total_steps=EPOCHS * len(batches), pct_start=0.1
    )
    for epoch in range(EPOCHS):
        random.shuffle(batches)
        right = 0
        for rows, tags in batches:
            rows = rows.clone()
            rows[..., 0].masked_fill_(torch.rand(tags.shape) < WORD_DROPOUT, FEATURES)
            logits = network(rows)
            loss = nn.functional.cross_entropy(logits.mT, tags, reduction="sum") / BATCH
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
            right += int((logits.argmax(2) == tags).sum())
        print(f"epoch {epoch + 1}: {right / sum(tags.numel() for _, tags in batches):.2%} right")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", type=Path)
    labels = json.loads(parser.parse_args().labels.read_bytes())
    random.seed(0)
    torch.manual_seed(0)

    sentences = [
        [Token(normalised(text), *rest) for text, *rest in sentence if any(map(str.isalnum, text))]
        for sentence in labels["sentences"]
    ]
    lexicon = build_lexicon(labels, sentences)
    sentences = list(filter(None, [*sentences, *other_tenses(sentences, lexicon)]))

    features_of = cache(lambda word: features(word, lexicon))
    counts = Counter(name for s in sentences for token in s for name in features_of(token.text))
    rows = {name: row for row, (name, _) in enumerate(counts.most_common(FEATURES))}
    widest = len(features_of("longest"))

    @cache
    def rows_of(word):
        found = [rows.get(name, FEATURES) for name in features_of(word)]
        return found + [FEATURES] * (widest - len(found))

    network = Network(FEATURES)
    train(network, list(batches_by_length(sentences, rows_of)))
    tables = {
        "features": list(rows),
        "lemmas": {part: " ".join(sorted(words)) for part, words in lexicon.lemmas.items()},
        "irregular": lexicon.irregular,
    }
    metadata = {"tables": json.dumps(tables, separators=(",", ":"))}
    WEIGHTS.write_bytes(save(network.tensors(), metadata))


if __name__ == "__main__":
    main()
