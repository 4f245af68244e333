"""The model-labelled clips in labels/, found on this machine.

A row's "clip" lies in DATA, beside msvd/train.jsonl and msrvtt/train.jsonl. Its "file" lies in
PACKAGES, where the Debian 12 packages that the model card lists are unpacked with `dpkg-deb -x`.
"""

import json
from pathlib import Path

import av
from PIL import Image

from clipsay.storage import cache_key

LABELS = Path(__file__).with_name("labels")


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
