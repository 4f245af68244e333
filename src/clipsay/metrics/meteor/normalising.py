"""METEOR's `-norm` option: a second tokeniser, which runs on the Treebank tokens."""

import re

_LETTERS = "A-Za-zÀ-ÖØ-öø-ž\u0400-\u0527\ua640-\ua66e\ua67e-\ua697\u1d00-\u1d7f"
_PLAIN = re.compile("[a-z0-9 ]*")
_KEEP_THEIR_STOP = frozenset(["v", "vs", "rev"])

# In order. Neighbouring matches may not share a character, so "a-b-c" gives "a b-c".
_STEPS = [
    (rf"[^0-9{_LETTERS} .'`,\u2018\u2019-]|\.{{2,}}", r" \g<0> "),
    (r"([^0-9]),([^0-9])", r"\1 , \2"),
    (r"([0-9]),([^0-9])", r"\1 , \2"),
    (r"([^0-9]),([0-9])", r"\1 , \2"),
    (r"[`\u2018\u2019]", "'"),
    (r"[“”]|''", ' " '),
    (r"\u2013|--", "-"),
    (rf"([0-9.{_LETTERS}])-([0-9{_LETTERS}])", r"\1 \2"),
    (rf"([^{_LETTERS}])'([^{_LETTERS}])", r"\1 ' \2"),
    (rf"([^0-9{_LETTERS}])'([{_LETTERS}])", r"\1 ' \2"),
    (rf"([{_LETTERS}])'([^{_LETTERS}])", r"\1 ' \2"),
    (rf"([{_LETTERS}])'([{_LETTERS}])", r"\1 '\2"),
    (r"([0-9])'(s)", r"\1 '\2"),
]


def normalised(line: str) -> str:
    if _PLAIN.fullmatch(line):
        return line
    line = f" {line} "
    for pattern, replacement in _STEPS:
        line = re.sub(pattern, replacement, line)
    words = line.split()
    return " ".join(map(_with_stop_placed, words, [*words[1:], ""])).lower()


def _with_stop_placed(word: str, following: str) -> str:
    """Drops an acronym's stops, keeps an abbreviation's, and sets apart a sentence's."""
    body = word.removesuffix(".")
    if body == word or not body.strip("."):
        return word
    if "." in body and re.search(f"[{_LETTERS}]", body):
        return word.replace(".", "")
    if body in _KEEP_THEIR_STOP or re.match("[a-z0-9]" if body == "pp" else "[a-z]", following):
        return word
    return f"{body} ."
