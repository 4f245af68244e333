"""Shot detection beside PySceneDetect's command, and what long, still and 4K video cost.

    python benchmarks/shots.py DATA [--scenedetect COMMAND] [--only PARTS] [--keep FOLDER]

DATA holds msvd/test.jsonl, msrvtt/test.jsonl and originals/. `pip install scenedetect-headless`
gives the command, and ffmpeg makes the transitions and the still camera. Most of a first run goes
on encoding test videos; --keep saves them for the next.
PARTS is some of cuts,transitions,still,length,4k,clips.
"""

import argparse
import csv
import json
import sys
import tempfile
import time
from pathlib import Path

import av
from machine import cpu_name
from measuring import run

from clipsay.video import Sampling, duration, sample, shots
from clipsay.video.keyframes import KeyframeSampling
from clipsay.video.reading import Reader

FPS = 30
SHOT = 6  # seconds
TOLERANCE = 0.3  # seconds
SAMPLING = Sampling(8, 224)
TRANSITIONS = {  # as ffmpeg's xfade names them
    "Dissolves": ["fade"],
    "Fades": ["fadeblack", "fadewhite"],
    "Wipes": ["wipeleft", "wipedown", "circleopen", "radial"],
    "Pushes": ["slideleft", "slideup"],
}
LENGTHS = (0.5, 1, 2)  # seconds, in turn

OURS = f"""
import sys
from clipsay.video import Sampling, shots
print([shot.start for shot in shots(sys.argv[1], [{SAMPLING}]) if shot.after_cut])
"""


def frames_at_full_rate(path, seconds, size):
    """A clip's opening seconds, scaled, with frames repeated up to FPS."""
    with av.open(path) as container:
        frames = container.decode(video=0)
        rate, shown, scaled = container.streams.video[0].average_rate, -1, None
        for index in range(seconds * FPS):
            while shown < int(index * rate / FPS):
                shown, scaled = shown + 1, next(frames).reformat(*size, "yuv420p", threads=1)
            yield scaled


def encode(path, clips, seconds, size, keyframes=250):
    """H.264 with B-frames and CABAC. It puts no keyframe at a cut, which would be a hint."""
    if path.exists():
        return path
    draft = path.with_stem("draft")
    options = {"preset": "superfast", "g": str(keyframes), "x264-params": "scenecut=0"}
    with av.open(draft, "w") as container:
        stream = container.add_stream("libx264", FPS, options, width=size[0], height=size[1])
        frames = (frame for clip in clips for frame in frames_at_full_rate(clip, seconds, size))
        for index, frame in enumerate(frames):
            frame.pts, frame.time_base, frame.pict_type = index, 1 / stream.codec_context.rate, 0
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return draft.rename(path)


def repeat(source, path, times):
    length = duration(source)
    with av.open(path, "w") as output:
        with av.open(source) as container:
            stream = output.add_stream_from_template(container.streams.video[0])
        for turn in range(times):
            with av.open(source) as container:
                for packet in container.demux(video=0):
                    if packet.size:
                        shift = round(turn * length / packet.time_base)
                        packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                        packet.stream = stream
                        output.mux(packet)
    return path


def long_clips(data, name):
    """The clips that are long enough, one from each source video."""
    rows = map(json.loads, (data / name / "test.jsonl").read_text().splitlines())
    paths = [data / name / row["video"] for row in rows]
    return list({path.stem[:11]: path for path in paths if duration(path) >= SHOT}.values())


def scenedetect(command, detector, video):
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "scenes.csv")
        timed = run(command, "-q", "-i", video, detector, "list-scenes", "-s", "-f", table)
        with table.open() as file:
            return timed, [float(row["Start Time (seconds)"]) for row in csv.DictReader(file)][1:]


def compare_cuts(title, video, command, joins=None):
    """Each join is the span that it takes."""
    joins = joins or [(at, at) for at in range(SHOT, round(duration(video)), SHOT)]
    ours = run(sys.executable, "-c", OURS, video)
    results = {"clipsay": (ours, json.loads(ours.output))}
    for detector in ("detect-adaptive", "detect-content"):
        results[detector] = scenedetect(command, detector, video)
    print(f"\n{title}, {duration(video):.0f} s")
    for name, (timed, cuts) in results.items():
        found = sum(any(a - TOLERANCE <= cut <= b + TOLERANCE for cut in cuts) for a, b in joins)
        print(f"  {name:16} {found}/{len(joins)} joins, {len(cuts) - found:3} other cuts, {timed}")


def small_join(data, folder, name):
    return encode(folder / f"{name}.mp4", long_clips(data, name), SHOT, (320, 180))


def measure_cuts(data, folder, command):
    for name in ("msvd", "msrvtt"):
        compare_cuts(f"{name} test clips at 180p", small_join(data, folder, name), command)
    originals = sorted((data / "originals").iterdir())
    video = encode(folder / "720p.mp4", originals, SHOT, (1280, 720))
    compare_cuts(
        "Full-rate originals at 720p", repeat(video, folder / "720p-twice.mp4", 2), command
    )


def blend(path, clips, kinds):
    """The clips' openings at 180p, with transitions between them. Gives the span of each."""
    prepare = f"trim=0:{SHOT},scale=320:180,setsar=1,fps={FPS},format=yuv420p"
    graph, joins, end = [f"[{n}:v]{prepare}[clip{n}]" for n in range(len(clips))], [], SHOT
    for n in range(1, len(clips)):
        kind, length = kinds[n % len(kinds)], LENGTHS[n % len(LENGTHS)]
        joins.append((start := end - length - 0.2, start + length))
        before = f"[joined{n - 1}]" if n > 1 else "[clip0]"
        graph.append(f"{before}[clip{n}]xfade={kind}:{length}:{start}[joined{n}]")
        end = start + SHOT
    if not path.exists():
        inputs = [part for clip in clips for part in ("-i", clip)]
        output = ["-map", f"[joined{n}]", "-pix_fmt", "yuv420p", "-preset", "superfast", path]
        run("ffmpeg", *inputs, "-filter_complex", ";".join(graph), "-sc_threshold", 0, *output)
    return joins


def measure_transitions(data, folder, command):
    clips = long_clips(data, "msvd")[:25]
    for title, kinds in TRANSITIONS.items():
        joins = blend(video := folder / f"{title}.mp4", clips, kinds)
        compare_cuts(f"{title} between MSVD test clips at 180p", video, command, joins)
        made = Reader().excerpts(video, 1, 10).found
        shared = [sum(max(min(e.end, b) - max(e.start, a), 0) for e in made) for a, b in joins]
        kept = sum(each.end - each.start for each in made) - sum(shared)
        lost = duration(video) - sum(b - a for a, b in joins) - kept
        print(f"  split's clips keep clear of {sum(each < 1 / FPS for each in shared)} of them,")
        print(f"  and leave out {lost / len(joins):.1f} s of other footage for each")


def measure_still(data, folder, _):
    """One frame of a clip, with sensor noise and a ticking clock."""
    if not (piece := folder / "still.mp4").exists():
        clock = "drawtext=text='%{pts\\:gmtime}':fontsize=28:fontcolor=white:borderw=2:x=20:y=20"
        held = (
            f"scale=1280:720,trim=end_frame=1,loop=-1:1,setpts=N/15/TB,noise=alls=8:allf=t,{clock}"
        )
        clip = min((data / "originals").iterdir())
        run(
            "ffmpeg",
            "-i",
            clip,
            "-vf",
            held,
            "-an",
            "-r",
            15,
            "-t",
            20,
            "-preset",
            "veryfast",
            piece,
        )
    video = repeat(piece, folder / "still-long.mp4", 15)
    began = time.process_time()
    parts = sum(1 for _ in shots(video, [KeyframeSampling(4, 512)]))
    middle = time.process_time()
    bare_decode(video)
    print(
        f"\nA still camera at 720p and 15 frames a second, {duration(video):.0f} s: {parts} parts"
    )
    print(
        f"  {middle - began:.1f} core-s; a bare decode: {time.process_time() - middle:.1f} core-s"
    )


def measure_length(data, folder, _):
    minute = encode(folder / "minute.mp4", long_clips(data, "msvd")[:10], SHOT, (320, 180))
    print("\nShots of a long video at 180p")
    for minutes in (6, 60):
        video = repeat(minute, folder / "long.mp4", minutes)
        print(f"  {minutes:2} minutes: {run(sys.executable, '-c', OURS, video)}")


def best_of_three(function, video):
    times = []
    for _ in range(3):
        wall, cpu = time.perf_counter(), time.process_time()
        function(video)
        times.append((time.perf_counter() - wall, time.process_time() - cpu))
    return "{:.2f} s, {:.2f} core-s".format(*min(times))


def bare_decode(video):
    with av.open(video) as container:
        for _ in container.decode(video=0):
            pass


def measure_4k(data, folder, _):
    clip = min((data / "originals").iterdir())
    for keyframes in (250, 30):
        small = encode(folder / f"360p-{keyframes}.mp4", [clip], 4, (640, 360), keyframes)
        large = encode(folder / f"4k-{keyframes}.mp4", [clip], 4, (3840, 2160), keyframes)
        print(f"\n{SAMPLING} from 4 s, keyframes up to {keyframes} frames apart")
        print("  360p:          ", best_of_three(lambda v: sample(v, [SAMPLING]), small))
        print("  4K:            ", best_of_three(lambda v: sample(v, [SAMPLING]), large))
        print("  4K bare decode:", best_of_three(bare_decode, large))


def measure_clips(data, *_):
    print(f"\n{SAMPLING} from each original, and a bare decode")
    for clip in sorted((data / "originals").iterdir()):
        ours = best_of_three(lambda video: sample(video, [SAMPLING]), clip)
        print(f"  {clip.name:22} {ours}; {best_of_three(bare_decode, clip)}")


def main():
    parts = {
        "cuts": measure_cuts,
        "transitions": measure_transitions,
        "still": measure_still,
        "length": measure_length,
        "4k": measure_4k,
        "clips": measure_clips,
    }
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--scenedetect", default="scenedetect")
    parser.add_argument("--only", default=",".join(parts))
    parser.add_argument("--keep", type=Path)
    arguments = parser.parse_args()
    print(cpu_name())
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for part in arguments.only.split(","):
            parts[part](arguments.data, folder, arguments.scenedetect)


if __name__ == "__main__":
    main()
