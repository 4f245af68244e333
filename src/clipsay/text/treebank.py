"""A lexer that cuts text where Stanford's PTBTokenizer 3.4.1 does, quirks included.

Published scores depend on those quirks. At each place the rule that reaches furthest wins, the
text that must follow it included, and the earlier rule wins a tie.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from clipsay.text import abbreviations

# Rules see no further than this, which keeps the time linear in text that has no spaces.
_HORIZON = 400

_LETTER = r"[^\W\d_]"
_ALNUM = r"[^\W_]"
_WORD_LETTER = rf"(?:{_LETTER}|[\xad\u0300]|&[aeiou](?:acute|grave|uml);)"
_SYLLABLES = rf"{_WORD_LETTER}(?:{_WORD_LETTER}|\d)*"
_WORD = rf"{_SYLLABLES}(?:[.!?]{_SYLLABLES})*"
_APOSTROPHE = r"(?:['\x92\u2019]|&apos;)"
_ANY_APOSTROPHE = r"(?:['`\x91\x92\u2018\u2019\u201b]|&apos;)"
_CLITIC = rf"{_APOSTROPHE}(?:[msd]|re|ve|ll)"
_NOT = rf"n{_ANY_APOSTROPHE}t"
_ACRONYM = r"[a-z](?:\.[a-z])+"
_PIECE = rf"(?:[dol]{_ANY_APOSTROPHE}{_ALNUM})?{_ALNUM}+"
_COMPOUND = rf"{_PIECE}(?:[-_\u058a\u2010\u2011]{_PIECE})*"
_HYPHENATED = rf"[a-z0-9][a-z0-9.,\xad]*(?:-(?:{_ACRONYM}\.|[a-z0-9\xad]+))+"
_FIRM = r"(?-i:[A-Z]+(?:(?:&amp;|[+&])[A-Z]+)+)"
_SLASHED = r"[a-z0-9]+(?:-[a-z]+){0,2}"
_NAME = r"[a-z][a-z0-9_:.-]*"
_TAG = (
    rf"""<(?:[!?][a-z-][^>]*|{_NAME}(?: +{_NAME}(?: *= *(?:'[^']*'|"[^"]*"))?)* */?|/{_NAME}) *>"""
)
_PATH = r'[^\s"<>|()]+[^\s"<>|.!?(){},-]'
_HOST = r'www\.(?:[^\s"<>|.!?(){},]+\.)+[a-z]{2,4}'
_DOMAIN = r"""(?:(?-i:[^\s"`'<>|.!?(){},-_$])+\.)+(?:com|net|org|edu)"""
_MAILBOX = r'[^\s"<>|(){}]'
_EYE = r"[-^x=~<>']"
_QUOTE = r"[`\u2018-\u201f\x91-\x94\u2039\u203a\xab\xbb]"
_SYMBOL = (
    r"[%&+/<=>\\^|~\xa1\xa5-\xa9\xac\xae-\xb1\xb4\xb6-\xb8\xbf\xd7\xf7\u02c2-\u07ff\u0964\u0965"
    r"\u0e3f\u0e4f\u1fbd\u2016\u2017\u2020-\u2023\u2030-\u2038\u203b\u203e-\u2042\u2044"
    r"\u207a-\u208e\u20a4\u2100-\u214f\u2155-\u215e\u2190-\u2bff\u3001\u3002\u3012\u30fb"
    r"\uff01-\uff65\uffe0\uffe1\uffe5\uffe6]"
)


def _respell(spellings: dict[str, str]) -> Callable[[str], str]:
    def respelt(token: str) -> str:
        for old, new in spellings.items():
            token = token.replace(old, new)
        return token

    return respelt


def _any_of(words: Iterable[str]) -> str:
    """A pattern for these words in any case, except that a capital must be a capital."""
    patterns = (re.sub("^[A-Z]", r"(?-i:\g<0>)", re.escape(word)) for word in words)
    return f"(?:{'|'.join(patterns)})"


_WITHOUT_SOFT_HYPHENS = _respell({"\xad": ""})
_ENTITIES = _respell({"&amp;": "&", "&lt;": "<", "&gt;": ">"})
_PARENTHESES = _respell({"(": "-lrb-", ")": "-rrb-"})
_BRACKETS = _respell({"[": "-lsb-", "]": "-rsb-", "{": "-lcb-", "}": "-rcb-"})
_SIGNS = {"¼": "1/4", "½": "1/2", "¾": "3/4", "⅓": "1/3", "⅔": "2/3", "¢": "cents", "£": "#"}
_SIGNS |= dict.fromkeys("\x80¤₠€", "$")
_QUOTES = _respell(
    dict.fromkeys("\x91\u2018\u201b\u2039", "`")
    | dict.fromkeys(["\x92", "\u2019", "\u203a", "&apos;"], "'")
    | dict.fromkeys("\x93“«", "``")
    | dict.fromkeys(["\x94", "”", "»", '"', "&quot;"], "''")
)


@dataclass(frozen=True)
class _Rule:
    token: str
    before: str = ""  # What must come next.
    spell: Callable[[str], str] = str
    needs: str = ""  # Without one of these characters in the text, the rule is not even compiled.

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(f"({self.token})(?:{self.before})", re.IGNORECASE | re.DOTALL)


_MARKS = "'`&\x91\x92\u2018\u2019\u201b"
_DIGITS = "0123456789"
_TRAILING = _any_of(abbreviations.TRAILING + abbreviations.STATES)
_EXTENSIONS = "bat|bmp|class|cgi|cpp|c|dll|docx?|exe|gif|gz|html?|h|jar|java|jpe?g|mov|mp3|pdf"
_EXTENSIONS += "|php|pl|png|ppt|ps|py|sql|tar|txt|wav|xml|x|zip"

_RULES = [
    _Rule(r"c\+\+|[cf]#", needs="+#"),
    _Rule("can", "not"),
    _Rule("gon|wan", "na"),
    _Rule("got", "ta"),
    _Rule("lem|gim", "me"),
    _Rule("'t", "is|was", needs="'"),
    _Rule(_TAG, needs="<"),
    _Rule(r"&(?:md|mdash|ndash|nbsp);", spell=lambda _: "--", needs="&"),
    _Rule(r"&(?:amp|lt|gt|#[0-9]+);", spell=_ENTITIES, needs="&"),
    _Rule(_WORD, _CLITIC, _WITHOUT_SOFT_HYPHENS, needs=_MARKS),
    _Rule(r"[a-z\xad]*[a-mo-z]\xad*", _NOT, _WITHOUT_SOFT_HYPHENS, needs=_MARKS),
    _Rule(_WORD, spell=_WITHOUT_SOFT_HYPHENS),
    _Rule(rf"{_APOSTROPHE}(?:n{_APOSTROPHE}|em|[2-9]0s|till?|cause)", needs=_MARKS),
    _Rule(r"'n(?=\s)|(?:[\x92\u2019]|&apos;)n", needs=_MARKS),
    _Rule(rf"(?:[ldj]|dunkin|somethin|ol){_APOSTROPHE}", needs=_MARKS),
    _Rule(rf"(?-i:[A-HJ-XZn]){_ANY_APOSTROPHE}{_LETTER}{{2,}}", needs=_MARKS),
    _Rule(rf"{_LETTER}+[aeiouy]{_ANY_APOSTROPHE}(?-i:[aeiouA-Z]){_LETTER}*", needs=_MARKS),
    _Rule(r"cont'd\.?|nor'easter|c'mon|e'er|s'mores|ev'ry|li'l|nat'l", needs="'"),
    _Rule(rf"o{_ANY_APOSTROPHE}o|cap{_APOSTROPHE}n|c{_APOSTROPHE}est", needs=_MARKS),
    _Rule(rf"y{_APOSTROPHE}", _LETTER, needs=_MARKS),
    _Rule(rf"https?://{_PATH}", needs="/"),
    _Rule(rf"(?:{_HOST}|{_DOMAIN})(?:/{_PATH})?", needs="."),
    _Rule(rf"<?[a-z0-9]{_MAILBOX}*@(?:(?!\.){_MAILBOX}\.?)*(?!\.){_MAILBOX}>?", needs="@"),
    _Rule(rf"@[a-z_][a-z_0-9]*|#{_WORD_LETTER}+", needs="@#"),
    _Rule(_CLITIC, "[^a-z]", _QUOTES, needs=_MARKS),
    _Rule(_NOT, "[^a-z]", _QUOTES, needs=_MARKS),
    _Rule(r"\d{1,2}[-/]\d{1,2}[-/]\d{2,4}", needs="-/"),
    _Rule(r"[-+]?(?:\d*(?:[.:,\xad\u066b\u066c]\d+)+|\d+)", spell=_WITHOUT_SOFT_HYPHENS),
    _Rule(r"(?:\d{1,4}[- \xa0])?\d{1,4}(?:\\?/|\u2044)\d{1,4}", needs="/\u2044"),
    _Rule(r"-[lr][rcs]b-|c\.d\.s|pro-|anti-|s&p-500|s&ls", needs="-.&"),
    _Rule(rf"{_SLASHED}(?:\\?/{_SLASHED}){{1,2}}", needs="/"),
    _Rule(r"(?-i:[A-Z])*\$", needs="$"),
    _Rule("[a-z]", rf"\.\s+(?:{_any_of(abbreviations.SENTENCE_OPENERS)}|{_TAG})\s", needs="."),
    _Rule(rf"{_any_of(abbreviations.BEFORE_NUMBERS)}\.", r"\s?\d", needs="."),
    _Rule(rf"{_TRAILING}\.", "..", needs="."),
    _Rule(rf"(?:{_any_of(abbreviations.LEADING)}|{_ACRONYM}|[a-z])\.", needs="."),
    _Rule(rf"{_APOSTROPHE}[0-9][0-9]", r"\s", needs=_MARKS),
    _Rule(rf"{_ALNUM}+(?:\.{_ALNUM}+)*\.(?:{_EXTENSIONS})", r"[\s.?!,]", needs="."),
    *(
        _Rule(rf"{word}\.", r"[,;:\u3001]", _WITHOUT_SOFT_HYPHENS, needs=".")
        for word in (_WORD, _HYPHENATED, _COMPOUND, _FIRM)
    ),
    _Rule(
        r"(?:\([0-9]{2,3}\)[ \xa0]?|\+{0,2}(?:[0-9]{2,4}[- \xa0]){1,2})"
        r"[0-9]{3,4}[- \xa0]?[0-9]{3,5}",
        spell=_PARENTHESES,
        needs=_DIGITS,
    ),
    _Rule('"|&quot;', spell=_QUOTES, needs='"&'),
    _Rule(r"[<>]?[:;=](?-i:[-o*']?[()DPdpO\\{@|\[\]])", "[^a-z0-9]", _PARENTHESES, needs=":;="),
    _Rule(
        rf"(?-i:{_EYE}_{_EYE}|\({_EYE}[_.]?{_EYE}\)|\((?!-){_EYE}-(?!-)(?:{_EYE}|`)\))",
        spell=_PARENTHESES,
        needs="_(",
    ),
    _Rule("[()]", spell=_PARENTHESES, needs="()"),
    _Rule(r"[\[\]{}]", spell=_BRACKETS, needs="[]{}"),
    _Rule(r"-{5,}|@+|#+|_+|\*+|(?:\\\*){1,3}|[?!]+|<<|>>"),
    _Rule(r"-{1,4}|\.{3,5}|(?:\.[ \xa0]){2,4}\.", spell=lambda _: "--"),
    _Rule(_HYPHENATED, spell=_WITHOUT_SOFT_HYPHENS, needs="-"),
    _Rule(_COMPOUND),
    _Rule(_FIRM, spell=_ENTITIES, needs="+&"),
    _Rule("'", r"[a-z]\S", needs="'"),
    _Rule(_CLITIC, spell=_QUOTES, needs=_MARKS),
    _Rule(rf"''|{_QUOTE}{{1,2}}|{_APOSTROPHE}", spell=_QUOTES),
    _Rule(r"\ue000+|\ue001+"),
    _Rule(rf"[{''.join(_SIGNS)}\ue002]", spell=_respell(_SIGNS)),
    _Rule(f"(?-i:{_SYMBOL})"),
]


def _stand_in(character: str) -> str:
    """Puts one character for each class that `re` cannot name, or wrongly counts as letters."""
    category = unicodedata.category(character)
    if category in ("Mn", "Mc") and not "\ufe00" <= character <= "\ufe0f":
        return "\u0300"
    if character in "⁰¹²³⁴⁵⁶⁷⁸⁹":
        return "\ue000"
    if character in "₀₁₂₃₄₅₆₇₈₉":
        return "\ue001"
    if category in ("No", "Nl"):
        return "\ue002" if character in _SIGNS or re.match(_SYMBOL, character) else "\0"
    return "\0" if category == "Co" else character


def lex(text: str, after: str = "") -> Iterator[str]:
    """The lower-cased tokens of `text`. What comes `after` it only helps to decide them.

    Characters that no rule knows, such as emoji, are dropped, and so are single stops and commas.
    """
    classes = f"{text if text.isascii() else ''.join(map(_stand_in, text))}\n{after}\n"
    present = set(text)
    rules = [rule for rule in _RULES if not rule.needs or not present.isdisjoint(rule.needs)]
    place = 0
    while place < len(text):
        reach, end, winner = place, place + 1, None
        for rule in rules:
            match = rule.pattern.match(classes, place, place + _HORIZON)
            if match and match.end() > reach:
                reach, end, winner = match.end(), match.end(1), rule
        if winner:
            yield winner.spell(text[place:end].lower()).replace(" ", "\xa0")
        place = end
