"""One text's tokens, without loading a whole vocabulary: SigLIP2's takes a second.

Byte-pair encoding only ever forms substrings of the text. So a tokeniser that holds just those,
with their ids and their merges in order, gives the same tokens as the whole one.
"""

import json
import sqlite3
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer

_LOOK_UP = "SELECT * FROM tokens WHERE token IN (SELECT value FROM json_each(?))"


class IndexedTokenizer:
    """Reads what `write_index` wrote."""

    def __init__(self, index: Path) -> None:
        self._address = f"{index.absolute().as_uri()}?immutable=1"
        [(self._settings, self._longest)] = self._select("SELECT * FROM about")
        self._base = Tokenizer.from_str(self._settings)

    def __call__(self, text: str) -> list[int]:
        tokenizer = self._narrowed(text) if self._longest else self._base
        ids: list[int] = tokenizer.encode(text).ids
        return ids

    def _narrowed(self, text: str) -> Tokenizer:
        settings, merges = json.loads(self._settings), []
        model = settings["model"]
        candidates = [
            word[start : start + length] + suffix
            for word in self._words(text)
            for start in range(len(word))
            for length in range(1, min(self._longest, len(word) - start) + 1)
            for suffix in {"", model["end_of_word_suffix"] or ""}
        ]
        for token, id, ways in self._select(_LOOK_UP, json.dumps(candidates)):
            model["vocab"][token] = id
            merges += json.loads(ways)
        model["merges"] = [pair for _, *pair in sorted(merges)]
        return Tokenizer.from_str(json.dumps(settings))

    def _words(self, text: str) -> list[str]:
        if self._base.normalizer:
            text = self._base.normalizer.normalize_str(text)
        if not self._base.pre_tokenizer:
            return [text]
        return [word for word, _ in self._base.pre_tokenizer.pre_tokenize_str(text)]

    def _select(self, query: str, *values: str) -> list[Any]:
        with closing(sqlite3.connect(self._address, uri=True)) as database:
            return database.execute(query, values).fetchall()


def write_index(tokenizer: Tokenizer, index: Path) -> None:
    """Its tokens and merges go in a table, apart from its settings. Only BPE's can."""
    settings = json.loads(tokenizer.to_str())
    model, rows = settings["model"], []
    if model["type"] == "BPE" and not model["continuing_subword_prefix"]:
        merges = defaultdict(list)
        for rank, (left, right) in enumerate(model["merges"]):
            merges[left + right].append([rank, left, right])
        rows = [(token, id, json.dumps(merges[token])) for token, id in model["vocab"].items()]
        always = {model["unk_token"], *(f"<0x{byte:02X}>" for byte in range(256))}
        always.update(added["content"] for added in settings["added_tokens"])
        model["vocab"] = {token: id for token, id in model["vocab"].items() if token in always}
        model["merges"] = []
    longest = max((len(token) for token, _, _ in rows), default=0)
    with closing(sqlite3.connect(index)) as database, database:
        database.execute("CREATE TABLE about AS SELECT ?, ?", (json.dumps(settings), longest))
        database.execute("CREATE TABLE tokens (token TEXT PRIMARY KEY, id, merges) WITHOUT ROWID")
        database.executemany("INSERT INTO tokens VALUES (?, ?, ?)", sorted(rows))
