"""The model-labelled clips in labels/, found on this machine.

A row's "clip" lies in DATA, beside msvd/train.jsonl and msrvtt/train.jsonl. Its "file" lies in
PACKAGES, where the Debian 12 packages that the model card lists are unpacked with `dpkg-deb -x`.
"""

import argparse
import json
from collections import Counter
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
from clipsay.text.thesaurus import meaning

LABELS = Path(__file__).with_name("labels")


def arguments(description):
    parser = argparse.ArgumentParser(description=description)
    for name in ("data", "packages", "work"):
        parser.add_argument(name, type=Path)
    return vars(parser.parse_args()).values()


def references(data, split):
    """What people wrote of each research clip."""
    files = (data / name / f"{split}.jsonl" for name in ("msvd", "msrvtt"))
    return {clip.video.absolute(): clip.captions for file in files for clip in read_dataset(file)}


def agreed_phrases(captions):
    """Those whose words a fifth of the references use, and how many references use each lemma."""
    claims = [Claim.of(text) for text in captions]
    counts = Counter(lemma for claim in claims for lemma in {w.lemma for w in claim.words})
    found = {}
    for claim in claims:
        rare = {word.text.lower() for word in claim.words if counts[word.lemma] < len(claims) / 5}
        for phrase in phrases_of(*claim):
            if not phrase.is_denied and rare.isdisjoint(phrase.text.split()):
                found.setdefault(phrase.word.lemma, phrase)
    return list(found.values()), counts


def from_references(captions_by_video, count, chance):
    """For each video: `count` of its phrases, and others' whose word none of its own implies."""
    agreed = {video: agreed_phrases(captions) for video, captions in captions_by_video.items()}
    pool = [phrase for phrases, _ in agreed.values() for phrase in phrases]
    for video, (phrases, counts) in agreed.items():
        true, false = chance.sample(phrases, min(count, len(phrases))), []
        for phrase in true:
            used = [meaning(lemma, phrase.kind) for lemma in counts]
            for other in chance.sample(pool, len(pool) // 4):
                if other.kind != phrase.kind or other.word.lemma in counts:
                    continue
                theirs = meaning(other.word.lemma, other.kind)
                is_near = phrase.noun == other.noun or theirs.rivals(
                    meaning(phrase.word.lemma, phrase.kind)
                )
                if is_near and not any(m.implies(theirs) or theirs.implies(m) for m in used):
                    false.append(other)
                    break
        yield video, (true, false)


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
