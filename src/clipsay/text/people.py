"""Words that judge a person's looks or guess their race, which no caption keeps."""

import re

from clipsay.text.tagging import content_words

_JUDGEMENT = re.compile(
    r"\b(?:sexy|ugly|stupid) (?:and )?(?=\w)"
    r"|\b(?:hot|fat|black|white|dark|african|arab|asian|chinese|indian|japanese|korean|mexican) "
    r"(?=(?:young |old |little )?"
    r"(?:(?:wo)?m[ae]n|lad(?:y|ies)|(?:girl|boy|guy|kid|person|couple)s?|people|child(?:ren)?)\b)"
)


def without_judgements(text: str) -> str:
    while found := _JUDGEMENT.search(text):
        before = text[: found.start()]
        for word in content_words(text):
            if word.kind == "attribute" and before[word.end :] in (" and ", ", "):
                before = f"{before[: word.end]} "
        text = before + text[found.end() :]
    return text
