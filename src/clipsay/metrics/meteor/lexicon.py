"""What METEOR knows of single words: their stems, their WordNet senses, and which carry little."""

from functools import cache, lru_cache
from zipfile import ZipFile

from clipsay.metrics.meteor.tables import table

# WordNet's endings of nouns, verbs and adjectives. The first that leaves a known word is taken.
_ENDINGS = [
    *[("s", ""), ("ses", "s"), ("xes", "x"), ("zes", "z"), ("ches", "ch"), ("shes", "sh")],
    *[("men", "man"), ("ies", "y"), ("es", "e"), ("es", ""), ("ed", "e"), ("ed", "")],
    *[("ing", "e"), ("ing", ""), ("er", ""), ("est", ""), ("er", "e"), ("est", "e")],
]


class Lexicon:
    def __init__(self) -> None:
        with ZipFile(table("meteor-1.5.jar")) as jar:
            function_words, synsets, exceptions = (
                jar.read(name).decode().splitlines()
                for name in (
                    "function/english.words",
                    "synonym/english.synsets",
                    "synonym/english.exceptions",
                )
            )
        # Not `snowballstemmer.stemmer`, which would defer to any version of PyStemmer it finds.
        from snowballstemmer.english_stemmer import EnglishStemmer

        self.function_words = frozenset(function_words)
        self.stem = lru_cache(maxsize=1 << 17)(EnglishStemmer().stemWord)
        self._synsets = dict(zip(synsets[::2], synsets[1::2], strict=True))
        self._irregular: dict[str, list[str]] = {}
        for base, forms in zip(exceptions[::2], exceptions[1::2], strict=True):
            for form in forms.split():
                self._irregular.setdefault(form, []).append(base)

    def senses(self, word: str) -> list[str]:
        """The synsets of a word and of its base form."""
        forms = [word, *(self._irregular.get(word) or [self._regular_base(word)])]
        return [sense for form in forms for sense in self._synsets.get(form, "").split()]

    def _regular_base(self, word: str) -> str:
        if len(word) <= 2 or word.endswith("ss"):
            return word
        bases = (word.removesuffix(old) + new for old, new in _ENDINGS if word.endswith(old))
        return next((base for base in bases if base in self._synsets), word)


lexicon = cache(Lexicon)
