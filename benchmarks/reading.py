"""Times reading and pairing MSVD's test references, at their size and at ten times it.

Usage: python benchmarks/reading.py FOLDER, where FOLDER holds msvd_references.tsv.
"""

import csv
import json
import sys
import tempfile
import time
import timeit
from functools import partial
from pathlib import Path

from machine import cpu_name

from clipsay.datasets import Clip, pair, read_dataset


def milliseconds(job):
    runs = timeit.repeat(job, "import gc; gc.enable()", time.process_time, repeat=3, number=1)
    return 1000 * min(runs)


def write_layouts(clips, folder):
    rows = [(clip.id, caption) for clip in clips for caption in clip.captions]
    texts = {
        "name, tab, caption": "".join(f"{name}\t{caption}\n" for name, caption in rows),
        "JSON Lines, a clip a line": "".join(
            json.dumps({"id": clip.id, "captions": clip.captions}) + "\n" for clip in clips
        ),
        "COCO annotations": json.dumps(
            {
                "annotations": [
                    {"id": n, "image_id": i, "caption": c} for n, (i, c) in enumerate(rows)
                ]
            }
        ),
    }
    for layout, text in texts.items():
        (folder / layout).write_text(text, encoding="utf-8")
    with (folder / "CSV").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("id", "caption"), *rows])
    return [folder / layout for layout in (*texts, "CSV")]


def main():
    original = read_dataset(Path(sys.argv[1]) / "msvd_references.tsv")
    print(cpu_name())
    for copies in (1, 10):
        clips = [Clip(f"{c.id}_{copy}", c.captions) for copy in range(copies) for c in original]
        print(f"{sum(len(clip.captions) for clip in clips):,} captions of {len(clips):,} clips")
        with tempfile.TemporaryDirectory() as folder:
            jobs = {p.name: partial(read_dataset, p) for p in write_layouts(clips, Path(folder))}
            predictions = [Clip(f"videos/{clip.id}.mp4", clip.captions[:1]) for clip in clips]
            jobs["pairing by stem"] = partial(pair, predictions, clips)
            for name, job in jobs.items():
                print(f"  {name:28}{milliseconds(job):7.0f} ms")


if __name__ == "__main__":
    main()
