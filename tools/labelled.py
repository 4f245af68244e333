"""The model-labelled clips in labels/, found on this machine.

A row's "clip" lies in DATA, beside msvd/train.jsonl and msrvtt/train.jsonl. Its "file" lies in
PACKAGES, where the Debian 12 packages that the model card lists are unpacked with `dpkg-deb -x`.
"""

import argparse
import json
from pathlib import Path

import av
from PIL import Image

from clipsay.backbones.graphs import Engine
from clipsay.checking.checker import RECIPE
from clipsay.checking.claims import Claim
from clipsay.checking.phrases import phrases_of
from clipsay.datasets import Clip, read_dataset
from clipsay.features.pictures import Scene
from clipsay.features.reader import FeatureReader, readable
from clipsay.storage import cache_key

LABELS = Path(__file__).with_name("labels")


def arguments(description):
    parser = argparse.ArgumentParser(description=description)
    for name in ("data", "packages", "work"):
        parser.add_argument(name, type=Path)
    return vars(parser.parse_args()).values()


def references(data):
    """What people wrote of each research clip that is for training."""
    clips = (c for name in ("msvd", "msrvtt") for c in read_dataset(data / name / "train.jsonl"))
    return {clip.video.absolute(): clip.captions for clip in clips}


def scenes(videos):
    """Each video that is not blank, with what the model sees of it."""
    read = FeatureReader(RECIPE, Engine()).run(Clip("labelled", video=video) for video in videos)
    found = ((clip.video, Scene.of(readable(features).streams)) for clip, features in read)
    return ((video, scene) for video, scene in found if not scene.blank)


def labelled_phrases(data, packages, work):
    """Each video, with its true phrases and its false ones as the checker would ask them."""

    def whole(text):
        found = (p for p in phrases_of(*Claim.of(f"a {text}")) if p.text == text)
        return next(found, None)

    for row in labelled("phrases", data, packages, work):
        yield row["video"], [[*filter(None, map(whole, row[key]))] for key in ("true", "false")]


def labelled(name, data, packages, work):
    """Each row, with its "video". Photographs become still clips in `work`."""
    rows = list(map(json.loads, (LABELS / f"{name}.jsonl").read_text().splitlines()))
    for row in rows:
        path = data / row["clip"] if "clip" in row else packages / row["file"]
        if path.suffix.lower() in (".jpg", ".jpeg", ".png"):
            path = still_clip(path, work / "stills" / f"{cache_key(row['file'])}.mp4")
        row["video"] = path.absolute()
    return rows


def still_clip(photograph, path):
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        (image := Image.open(photograph).convert("RGB")).thumbnail((854, 854))
        with av.open(path, "w") as container:
            stream = container.add_stream("libx264", 1, options={"crf": "20"})
            stream.width, stream.height = (side // 2 * 2 for side in image.size)
            for frame in (av.VideoFrame.from_image(image), None):
                container.mux(stream.encode(frame))
    return path
