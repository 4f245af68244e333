"""Scores the THVC paper's Table 3, then times COAHA and faithfulness at two sizes.

    python benchmarks/hallucination.py FOLDER

FOLDER holds msvd_references.tsv and msvd_dlsg.json.
"""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from machine import cpu_name
from metrics import load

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


def measure(metric, folder, copies):
    said, known = load(folder / "msvd_dlsg.json", folder / "msvd_references.tsv")
    # Each copy gets an ending of its own, so that no sentence's vector can be reused.
    endings = ["", *(f" {copy}" for copy in range(1, copies))]
    captions = [said[clip][0] + ending for ending in endings for clip in said]
    references = [[text + ending for text in known[clip]] for ending in endings for clip in said]
    start = time.process_time()
    metric(captions, references)
    seconds, peak = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(f"{metric.__name__}, {len(captions)} clips: {seconds:.1f} CPU s, {peak / 1024:.0f} MB")


def main(folder):
    print(cpu_name())
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as fresh:
        fresh.submit(table_3).result()
        for metric in (coaha, faithfulness):
            for copies in (1, 10):
                fresh.submit(measure, metric, folder, copies).result()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
