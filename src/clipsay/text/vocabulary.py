"""The words that a model can write, by number."""

from collections import Counter
from collections.abc import Iterable, Sequence

PAD, START, END, UNKNOWN = range(4)
_MARKS = ("<pad>", "<start>", "<end>", "<unknown>")

# A small dataset has few words that are seen five times, and would learn to write blanks.
_LEAST_COVERAGE = 0.95


class Vocabulary:
    def __init__(self, words: Sequence[str]) -> None:
        self.words = tuple(words)
        self._spellings = (*_MARKS, *words)
        self._numbers = {word: number for number, word in enumerate(words, len(_MARKS))}

    @classmethod
    def build(cls, sentences: Iterable[Sequence[str]], min_count: int) -> "Vocabulary":
        """The words seen `min_count` times, or fewer where those cover too little of the text."""
        counts = Counter(word for sentence in sentences for word in sentence)
        needed = _LEAST_COVERAGE * counts.total()
        while min_count > 1 and sum(n for n in counts.values() if n >= min_count) < needed:
            min_count -= 1
        return cls([word for word, count in counts.most_common() if count >= min_count])

    def __len__(self) -> int:
        return len(self._spellings)

    def __contains__(self, word: str) -> bool:
        return word in self._numbers

    def encode(self, words: Iterable[str]) -> list[int]:
        return [self._numbers.get(word, UNKNOWN) for word in words]

    def decode(self, numbers: Iterable[int]) -> list[str]:
        return [self._spellings[number] for number in numbers]
