"""One text's tokens, without loading a whole vocabulary: SigLIP2's takes over a second.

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

from clipsay.errors import ClipsayError
from clipsay.storage import atomic

_LOOK_UP = "SELECT * FROM tokens WHERE token IN (SELECT value FROM json_each(?))"


def token_ids(tokenizer: Path, text: str) -> list[int]:
    """The first call leaves an index of the vocabulary beside the `tokenizer` file."""
    index = tokenizer.with_suffix(".sqlite")
    try:
        if not index.exists():
            _write_index(json.loads(tokenizer.read_bytes()), index)
        with closing(sqlite3.connect(index)) as database:
            settings = _narrowed(database, text)
    except (OSError, sqlite3.Error) as error:
        raise ClipsayError(f"{index}: cannot use this cache: {error}") from error
    ids: list[int] = Tokenizer.from_str(settings).encode(text).ids
    return ids


def _write_index(settings: dict[str, Any], index: Path) -> None:
    """Moves tokens and merges from `settings` to a table. Other kinds than BPE stay whole."""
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
    with atomic(index) as draft, closing(sqlite3.connect(draft)) as database, database:
        database.execute("CREATE TABLE about AS SELECT ?, ?", (json.dumps(settings), longest))
        database.execute("CREATE TABLE tokens (token TEXT PRIMARY KEY, id, merges) WITHOUT ROWID")
        database.executemany("INSERT INTO tokens VALUES (?, ?, ?)", sorted(rows))


def _narrowed(database: sqlite3.Connection, text: str) -> str:
    stored, longest = database.execute("SELECT * FROM about").fetchone()
    if not longest:
        return str(stored)
    settings, merges = json.loads(stored), []
    model = settings["model"]
    candidates = [
        word[start : start + length] + suffix
        for word in _words(Tokenizer.from_str(stored), text)
        for start in range(len(word))
        for length in range(1, min(longest, len(word) - start) + 1)
        for suffix in {"", model["end_of_word_suffix"] or ""}
    ]
    for token, id, ways in database.execute(_LOOK_UP, [json.dumps(candidates)]):
        model["vocab"][token] = id
        merges += json.loads(ways)
    model["merges"] = [pair for _, *pair in sorted(merges)]
    return json.dumps(settings)


def _words(tokenizer: Tokenizer, text: str) -> list[str]:
    if tokenizer.normalizer:
        text = tokenizer.normalizer.normalize_str(text)
    if not tokenizer.pre_tokenizer:
        return [text]
    return [word for word, _ in tokenizer.pre_tokenizer.pre_tokenize_str(text)]
