"""Scores the captions of the THVC paper's Table 3, and a few more.

python benchmarks/hallucination.py
"""

from clipsay.metrics.coaha import coaha
from clipsay.metrics.faithfulness import faithfulness

REFERENCE = "A man is riding a motorcycle"
CAPTIONS = [
    REFERENCE,
    "A woman is riding a motorcycle",
    "A man is riding a car",
    "A man is riding a horse",
    "A man is playing with a motorcycle",
    "An animal is riding a motorcycle",
    "A man is eating a motorcycle",
    "A man is playing with a toy",
    "A guy is riding a motorbike",
    "A person is doing something",
    "",
]


def table_3():
    references = [[REFERENCE]] * len(CAPTIONS)
    rows = zip(
        CAPTIONS, coaha(CAPTIONS, references), faithfulness(CAPTIONS, references), strict=True
    )
    for caption, old, new in rows:
        print(
            f"{caption:36} OH {old.oh:5.2f}  AH {old.ah:5.2f}  COAHA {old.coaha:5.2f}  "
            f"faithfulness {new.faithfulness:3.0f}  coverage {new.coverage:3.0f}"
        )


if __name__ == "__main__":
    table_3()
