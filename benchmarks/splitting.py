"""`clipsay split`'s cutting beside ffmpeg encoding the same clips with the same settings.

    python benchmarks/splitting.py VIDEO...

Captions are left out of both. clipsay's time includes starting its decoder and finding the shots;
ffmpeg is told where each clip starts, and seeks there.
"""

import json
import sys
import tempfile
from pathlib import Path

from machine import cpu_name
from measuring import run

from clipsay.cores import cores
from clipsay.video.encoding import BITS_A_CHANNEL, X264

OURS = """
import json, sys
from pathlib import Path
from clipsay.video import Decoder
with Decoder() as decoder:
    found = decoder.excerpts(sys.argv[1], 1, 10).found
    jobs = [(each, Path(sys.argv[2], f"{n}.mp4")) for n, each in enumerate(found)]
    list(decoder.write_excerpts(sys.argv[1], jobs))
print(json.dumps([(each.start, each.end - each.start) for each in found]))
"""


def ffmpeg(video, start, length, target):
    square_pixels = ["-vf", "scale=trunc(iw*sar/2)*2:trunc(ih/2)*2,setsar=1"]
    picture = ["-c:v", "libx264", "-preset", X264["preset"], "-crf", X264["crf"]]
    sound = ["-c:a", "aac", "-b:a", 2 * BITS_A_CHANNEL]
    span = ["-ss", start, "-i", video, "-t", length]
    return run("ffmpeg", "-y", *span, *square_pixels, *picture, "-threads", cores(), *sound, target)


def main():
    print(cpu_name())
    for video in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as folder:
            ours = run(sys.executable, "-c", OURS, video, folder)
            spans = json.loads(ours.output)
            theirs = [ffmpeg(video, *span, Path(folder, "theirs.mp4")) for span in spans]
        wall, cpu = sum(each.wall for each in theirs), sum(each.cpu for each in theirs)
        print(f"\n{video}: {len(spans)} clips\n  clipsay {ours}")
        print(f"  ffmpeg  {wall:6.1f} s, {cpu:6.1f} core-s")
        print(f"  ratio   {ours.wall / wall:6.2f},   {ours.cpu / cpu:6.2f}")


if __name__ == "__main__":
    main()
