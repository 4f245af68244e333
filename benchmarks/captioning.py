"""Captioning speed and memory, beside SmolVLM2 in one run.

    python benchmarks/captioning.py DATA --peer "PEER_PYTHON benchmarks/smolvlm.py"

DATA holds originals/ and the test sets of msrvtt/ and msvd/. The peer's command takes videos and
`--frames N`, and prints a JSON line with `seconds` for each. No feature cache is used.
"""

import argparse
import json
import shlex
import statistics
from pathlib import Path

from machine import cpu_name
from measuring import CLIPSAY, run, timed

import clipsay
from clipsay.datasets import Clip, read_dataset


def median_seconds(*command):
    return statistics.median(run(*command).wall for _ in range(3))


def peer_seconds(peer, videos, *options):
    """For each clip once its model is loaded, and what the command spent outside the clips."""
    whole = run(*peer, *videos, *options)
    seconds = [json.loads(line)["seconds"] for line in whole.output.splitlines()]
    return seconds, whole.wall - sum(seconds)


def among_several(videos, warm_up, **length):
    """With a new model each time, as one remembers the nouns that it has read."""
    model = clipsay.load_model(cache=False)
    model.caption(warm_up, **length)
    return timed(list, model.caption_all(videos, **length))[0]


def measure_ours(videos, warm_up):
    model = clipsay.load_model(cache=False)
    model.caption(warm_up)
    folder = statistics.median(among_several(videos, warm_up) for _ in range(3))
    single = [timed(model.caption, video) for video in videos]
    checks = [timed(model.check, said.video, said.caption)[0] for _, said in single]
    fives = [Clip("", (said.caption,) * 5, Path(said.video)) for _, said in single]
    among = statistics.mean(timed(list, model.check_all([clip]))[0] for clip in fives)
    rows = {
        "a clip, among several": folder / len(videos),
        "the same, --brief": among_several(videos, warm_up, brief=True) / len(videos),
        "the same, --detail": among_several(videos, warm_up, detail=True) / len(videos),
        "a clip, one call at a time": statistics.mean(seconds for seconds, _ in single),
        "checking a caption": statistics.mean(checks),
        "each further caption": (among - statistics.mean(checks)) / 4,
        "whole command": statistics.mean(
            run(*CLIPSAY, "caption", v, "--no-cache").wall for v in videos
        ),
        "--help": median_seconds(*CLIPSAY, "--help"),
    }
    for name, seconds in rows.items():
        print(f"clipsay, {name}: {seconds:.3f} s")
    print(f"caption, peak: {run(*CLIPSAY, 'caption', *videos, '--no-cache').megabytes:.0f} MB")
    rare = "check", videos[0], "a capybara is playing a theremin", "--no-cache"
    print(f"check with rare words, peak: {run(*CLIPSAY, *rare).megabytes:.0f} MB", flush=True)
    return rows["a clip, among several"], rows["whole command"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--peer", type=shlex.split, help="without it, clipsay alone is measured")
    parser.add_argument("--clips", type=int, default=1, help="from each test set")
    options = parser.parse_args()
    tests = [read_dataset(options.data / name / "test.jsonl") for name in ("msrvtt", "msvd")]
    videos = sorted((options.data / "originals").iterdir())
    videos += [clip.video for clips in tests for clip in clips[: options.clips]]
    print(f"{cpu_name()}; {len(videos)} clips")
    a_clip, whole = measure_ours(videos, warm_up=tests[0][-1].video)
    if not options.peer:
        return
    own_rate, start_up = peer_seconds(options.peer, videos)
    four_frames, _ = peer_seconds(options.peer, videos, "--frames", 4)
    for name, theirs, ours in [
        ("a clip at its own frame rate", statistics.mean(own_rate), a_clip),
        ("a clip at four frames", statistics.mean(four_frames), a_clip),
        ("whole command", start_up + statistics.mean(own_rate), whole),
    ]:
        print(f"SmolVLM2, {name}: {theirs:.1f} s, {theirs / ours:.1f} times clipsay's")


if __name__ == "__main__":
    main()
