"""Long videos, archives and search, through the `clipsay` command.

    python benchmarks/archive.py DATA [--only PARTS] [--model DIR] [--toy DIR] [--keep FOLDER]

DATA holds msrvtt/, msvd/ and originals/. PARTS is some of speed, quick-cuts, length, clips,
tag, repeat, accuracy and accuracy-by-shots. --toy is a model with a tiny backbone, for `length`;
without it, the tests' one is trained. --keep saves the test videos for the next run.
"""

import argparse
import json
import os
import sys
import tempfile
from itertools import islice
from pathlib import Path
from unittest.mock import patch

import av
import measuring
import numpy as np
from machine import cpu_name
from measuring import CLIPSAY, cold_cache
from shots import SHOT, encode, long_clips, repeat

import clipsay
from clipsay.datasets import read_dataset
from clipsay.inputs import file_clip
from clipsay.search import space
from clipsay.search.index import Index
from clipsay.video import duration, shots


def run(*arguments, model=None):
    return measuring.run(*CLIPSAY, *arguments, *(["--model", model] if model else []))


def originals(options):
    return sorted((options.data / "originals").iterdir())


def to_subtitles(options, name, clips):
    """Six seconds of each clip in turn, for 108 s."""
    once = encode(options.keep / f"{name}.mp4", clips, SHOT, (1280, 720))
    video = repeat(once, options.keep / "repeated.mp4", 18 // len(clips))
    run("caption", clips[0], "--no-cache", model=options.model)  # Converts.
    with cold_cache():
        timed = run("caption", video, "--format", "srt", model=options.model)
    seconds, cues = duration(video), timed.output.count(" --> ")
    print(f"{seconds:.0f} s of 720p to {cues} cues: {timed}; {seconds / timed.wall:.1f}x real time")


def measure_speed(options):
    """The joins are the only cuts."""
    clips = [*originals(options), *long_clips(options.data, "msvd")]
    steady = (clip for clip in clips if len(list(shots(clip, [], 0, SHOT))) == 1)
    to_subtitles(options, "720p-steady", [*islice(steady, 3)])


def measure_quick_cuts(options):
    """The clips' own cuts come on top."""
    to_subtitles(options, "720p", originals(options))


def toy_model(folder):
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    import tiny

    folder.mkdir(exist_ok=True)
    settings, dataset = tiny.settings(tiny.siglip(folder)), tiny.dataset(folder)
    run("train", dataset, "--val", dataset, *settings, "--output", folder / "model")
    return folder / "model"


def measure_length(options):
    model = options.toy or toy_model(options.keep / "toy")
    clips = long_clips(options.data, "msvd")[:10]
    minute = encode(options.keep / "small-minute.mp4", clips, SHOT, (128, 72))
    run("caption", minute, "--no-cache", model=model)
    for minutes in (6, 60):
        video = repeat(minute, options.keep / "small-long.mp4", minutes)
        with cold_cache() as folder:
            timed = run("caption", video, "--output", folder / "a.srt", model=model)
        print(f"{minutes:2} minutes at 72p with a tiny backbone: {timed}")


def measure_clips(options):
    """What a cluster's worker pays for a clip: one thread, start-up left out."""
    first, *others = originals(options)
    with patch.dict(os.environ, OMP_NUM_THREADS="1"):
        one = run("caption", first, "--no-cache", model=options.model)
        more = run("caption", first, *others, "--no-cache", model=options.model)
    each = (more.cpu - one.cpu) / len(others)
    seconds = np.mean([duration(clip) for clip in others])
    print(f"One clip on one thread: {one}; each further clip of {seconds:.0f} s: {each:.2f} core-s")
    print(f"A million such clips: {each * 1e6 / 3600:.0f} core-hours")


def fill_index(model, folder, files, shots):
    """Stand-in videos, with random vectors in the index as if they had been read."""
    vectors = space.Space(model.folder, model.engine)
    index = Index(
        vectors, model._reader(model.folder.config.recipe.model_copy(update={"pictures": None}))
    )
    size = shots * model.folder.config.recipe.frames * len(vectors.text("a"))
    spans = [(SHOT * number, SHOT * (number + 1)) for number in range(shots)]
    outline = [(*span, None, [span[0]] * model.folder.config.recipe.frames) for span in spans]
    random = np.random.default_rng(0)
    for number in range(files):
        (video := folder / str(number % 100) / f"{number}.mp4").parent.mkdir(exist_ok=True)
        video.write_text(f"{folder} {number}")
        key = index._key(clip := file_clip(video), index._features.version(clip))
        noise = random.random(size, np.float32).astype(np.float16).tobytes()
        index._entries.put(key, json.dumps(outline).encode() + b"\0" + noise)


def measure_repeat(options):
    """Ranking alone: stand-in videos have no frames to check or caption."""
    for files in (100, 10_000):
        with cold_cache() as cache, patch("clipsay.pipeline.model.confirmed", unchecked):
            (folder := cache / "videos").mkdir()
            fill_index(model := clipsay.load_model(options.model), folder, files, 10_000 // files)
            seconds, hits = measuring.timed(model.search, "a dog on a beach", folder)
            assert len(hits) == 10
            print(f"Ranking 10,000 shots in {files:6,} files: {seconds:.1f} s")


def unchecked(text, matches, checker, describe, top, per_video):
    return matches[:top]


def first_hits(options, paths):
    model, clips = clipsay.load_model(options.model), read_dataset(test_set(options))
    firsts = [[hit.video for hit in model.search(clip.captions[0], paths, top=1)] for clip in clips]
    right = sum(first == [str(clip.video)] for first, clip in zip(firsts, clips, strict=True))
    return f"{right} of {len(clips)}; no match for {firsts.count([])}"


def measure_tag(options):
    """A fixed camera: one frame of a clip, with noise, at 30 frames a second."""
    still = options.keep / "still.mp4"
    with av.open(originals(options)[0]) as source, av.open(still, "w") as container:
        frame = next(source.decode(video=0)).to_ndarray(width=1280, height=720, format="rgb24")
        stream = container.add_stream("libx264", 30, {"preset": "veryfast"}, width=1280, height=720)
        random = np.random.default_rng(0)
        for _ in range(10 * 30):
            noisy = frame.clip(0, 250) + random.integers(5, size=frame.shape, dtype=np.uint8)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(noisy, "rgb24")))
        container.mux(stream.encode())
    for minutes in (1, 10):
        video = repeat(still, options.keep / "repeated.mp4", 6 * minutes)
        timed = run("tag", video, "--labels", "person,animal,car", "--no-cache")
        print(f"{minutes:2} minutes to tags: {timed}; {60 * minutes / timed.wall:.1f}x real time")


def test_set(options):
    return options.data / "msrvtt" / "test.jsonl"


def measure_accuracy(options):
    print("Right clip first, whole clips:", first_hits(options, test_set(options)))


def measure_accuracy_by_shots(options):
    videos = [clip.video for clip in read_dataset(test_set(options))]
    with cold_cache():
        print("Right clip first, by shots:", first_hits(options, videos))


def main():
    parts = {
        "speed": measure_speed,
        "quick-cuts": measure_quick_cuts,
        "length": measure_length,
        "clips": measure_clips,
        "tag": measure_tag,
        "repeat": measure_repeat,
        "accuracy": measure_accuracy,
        "accuracy-by-shots": measure_accuracy_by_shots,
    }
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", default=",".join(parts))
    for name in ("--model", "--toy", "--keep"):
        parser.add_argument(name, type=Path)
    options = parser.parse_args()
    print(cpu_name())
    with tempfile.TemporaryDirectory() as scratch:
        options.keep = (options.keep or Path(scratch)).resolve()
        options.keep.mkdir(parents=True, exist_ok=True)
        for part in options.only.split(","):
            parts[part](options)


if __name__ == "__main__":
    main()
