"""Every command, its Python call and its HTTP route, on a small input and on ten times as much.

    python benchmarks/sweep.py DATA [--only ROWS] [--ways WAYS]

DATA holds msrvtt/, msvd/ and text/. Each figure is one run in a new process, with an empty cache of
results. A command's time includes starting it; a call's and a route's begin with the model loaded.
"""

import argparse
import json
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from machine import cpu_name
from measuring import CLIPSAY, cold_cache, peak_megabytes, run, timed
from serving import DOG, padded, post, server
from shots import SHOT, encode, long_clips

import clipsay
from clipsay.datasets import read_dataset

QUERY = "a man is cooking in a kitchen"
LABELS = "person,animal,car"
PUBLISHED = "bleu,meteor,rouge,cider"
LOAD = f"model = clipsay.load_model(); model.caption({str(DOG)!r})"
CALL = """
import pathlib, sys, time, clipsay
source, folder = map(pathlib.Path, sys.argv[1:])
{prepare}
began = time.perf_counter()
results = {call}
print(time.perf_counter() - began)
assert not isinstance(results, list) or not any(hasattr(result, "error") for result in results)
"""


@dataclass(frozen=True)
class Row:
    size: int  # Of the small input.
    unit: str
    make: Callable  # From DATA, an empty folder and a size to the input's path.
    command: Callable | None = None  # From that path, and a folder to write in, to the arguments.
    call: str | None = None  # An expression of `source`, `folder` and `model`.
    route: Callable | None = None  # Is given a server's port and the path.


def save(path, records):
    path.write_text("".join(f"{json.dumps(record)}\n" for record in records))
    return path


def clips(data, folder, count, captions=None):
    """MSR-VTT's, the test clips first."""
    splits = (read_dataset(data / "msrvtt" / f"{name}.jsonl") for name in ("test", "val", "train"))
    chosen = [clip for split in splits for clip in split][:count]
    rows = (
        {"video": str(c.video), "captions": c.captions[:captions], "category": c.category}
        for c in chosen
    )
    return save(folder / "clips.jsonl", rows)


def film(data, folder, seconds):
    shots = long_clips(data, "msvd")[: seconds // SHOT]
    return encode(folder / "film.mp4", shots, SHOT, (320, 180))


def predictions(data, folder, count):
    """Each clip's first caption, with its others beside it in references.jsonl."""
    every = [clip for path in sorted((data / "text").iterdir()) for clip in read_dataset(path)]
    chosen = list(enumerate(every[:: len(every) // count][:count]))
    save(folder / "references.jsonl", ({"id": n, "captions": c.captions[1:]} for n, c in chosen))
    return save(folder / "said.jsonl", ({"id": n, "caption": c.captions[0]} for n, c in chosen))


def upload(data, folder, megabytes):
    return padded(folder / "padded.mp4", megabytes)


def post_clips(port, dataset):
    for clip in read_dataset(dataset):
        post(port, "/caption", clip.video)


def post_claims(port, dataset):
    for clip in read_dataset(dataset):
        post(port, "/check", clip.video, [("caption", text) for text in clip.captions])


def evaluation(metrics=None):
    options = ["--metrics", metrics] if metrics else []
    return Row(
        185,
        "clips",
        predictions,
        lambda said, _: ["evaluate", said, said.with_stem("references"), *options],
        f"clipsay.evaluate(source, source.with_stem('references'), metrics={metrics!r})",
    )


def train(path, output):
    """Scored on the clips that it learns from, so that only those are extracted."""
    return ["train", path, "--val", path, "--epochs=1", "--output", output]


def experiment(path, output):
    quick = "--seeds=1", "--preset=thvc-quick", "--set=epochs=1"
    return ["experiment", "thvc", path, "--val", path, "--test", path, *quick, "--output", output]


ROWS = {
    "caption": Row(
        2,
        "clips",
        clips,
        lambda path, _: ["caption", path],
        "list(model.caption_all(source))",
        post_clips,
    ),
    "caption-shots": Row(
        2 * SHOT,
        "seconds",
        film,
        lambda path, _: ["caption", path, "--shots"],
        "list(model.caption_all(source, shots=True))",
        lambda port, path: post(port, "/caption", path, [("shots", "true")]),
    ),
    "check": Row(
        2,
        "clips of 3 captions",
        partial(clips, captions=3),
        lambda path, _: ["check", path],
        "list(model.check_all(source))",
        post_claims,
    ),
    "tag": Row(
        2 * SHOT,
        "seconds",
        film,
        lambda path, _: ["tag", path, "--labels", LABELS],
        f"list(model.tag(source, {LABELS!r}))",
    ),
    "search": Row(
        2,
        "clips",
        clips,
        lambda path, _: ["search", QUERY, path],
        f"model.search({QUERY!r}, source)",
    ),
    "evaluate": evaluation(),
    "evaluate-published": evaluation(PUBLISHED),
    "report": Row(
        80,
        "clips",
        clips,
        lambda path, out: ["report", path, "--output", out / "report.html"],
        "clipsay.write_report(source, folder / 'report.html')",
    ),
    "extract": Row(2, "clips", clips, lambda path, _: ["extract", path]),
    "train": Row(3, "clips of a caption", partial(clips, captions=1), train),
    "experiment": Row(3, "clips", clips, experiment),
    "serve": Row(50, "MB uploaded", upload, route=lambda port, path: post(port, "/caption", path)),
}


def by_command(row, source, folder):
    done = run(*CLIPSAY, *row.command(source, folder))
    return done.wall, done.megabytes


def by_call(row, source, folder):
    prepare = LOAD if "model." in row.call else row.call.partition("(")[0]  # Naming it imports it.
    done = run(sys.executable, "-c", CALL.format(prepare=prepare, call=row.call), source, folder)
    return float(done.output), done.megabytes


def by_route(row, source, folder):
    with server() as (process, port), peak_megabytes(process) as peak:
        post(port, "/caption", DOG)
        seconds, _ = timed(row.route, port, source)
    return seconds, peak.result()


WAYS = {"command": by_command, "call": by_call, "route": by_route}


def measure(name, ways, data):
    row = ROWS[name]
    with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
        sources = [
            row.make(data, Path(small), row.size),
            row.make(data, Path(large), 10 * row.size),
        ]
        for way in (way for way in ways if getattr(row, way)):
            figures = []
            for source in sources:
                with cold_cache(), tempfile.TemporaryDirectory() as out:
                    figures.append(WAYS[way](row, source, Path(out)))
            (seconds, memory), (longer, more) = figures
            print(
                f"| {name} | {row.size} {row.unit} | {way} | {seconds:.2f} s, {memory:.0f} MB "
                f"| {longer:.2f} s, {more:.0f} MB | {longer / seconds:.1f} | {more / memory:.1f} |",
                flush=True,
            )


def names(choices):
    def parse(text):
        if unknown := set(text.split(",")) - set(choices):
            raise argparse.ArgumentTypeError(f"{min(unknown)} is not one of {', '.join(choices)}")
        return text.split(",")

    return {"type": parse, "default": list(choices), "help": f"some of {','.join(choices)}"}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", metavar="ROWS", **names(ROWS))
    parser.add_argument("--ways", **names(WAYS))
    options = parser.parse_args()
    warm_up()
    print(f"{cpu_name()}\n")
    print("| Job | Small input | Way | Small | Tenfold | Time ratio | Memory ratio |")
    print("| --- | --- | --- | --- | --- | --- | --- |")
    for name in options.only:
        measure(name, options.ways, options.data.resolve())


def warm_up():
    """Downloads and converts whatever is needed only once."""
    with cold_cache():
        run(*CLIPSAY, "search", QUERY, DOG)
        run(*CLIPSAY, "check", DOG, "a capybara is playing a theremin")
        clipsay.evaluate(["a dog", "a cat"], ["a puppy", "a kitten"])


if __name__ == "__main__":
    main()
