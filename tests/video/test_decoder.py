"""The child process: the same answers, and no way for a file to end or stall the caller."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from synthetic import DOG, joined, scene, write

from clipsay.errors import VideoError
from clipsay.video import Decoder, Sampling, duration, sample, shots

SAMPLING = Sampling(2, 224)

# No real file is known to crash FFmpeg, so the child loads this, which acts on a file's name.
FAULTS = """
import os, signal, sys, time

def misbehave(event, arguments):
    name = os.path.basename(str(arguments[0])) if event == "open" else ""
    if name == "crash.mp4":
        os.kill(os.getpid(), signal.SIGKILL)
    if name == "hang.mp4":
        print("hanging", file=sys.stderr, flush=True)
        time.sleep(60)
    if name == "slow.mp4":
        sys.setprofile(lambda frame, *_: frame.f_code.co_name == "beat" and time.sleep(0.01))

sys.addaudithook(misbehave)
"""


@pytest.fixture
def faulty(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(FAULTS)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    return lambda name, **settings: write(tmp_path / name, **settings)


@pytest.fixture(scope="module")
def decoder():
    with Decoder() as decoder:
        yield decoder


@pytest.fixture(scope="module")
def cut_up(tmp_path_factory):
    path = tmp_path_factory.mktemp("cut") / "a.mp4"
    return write(path, joined([scene(1), scene(2)], 1), seconds=8)


def test_the_answers_are_those_of_this_process(decoder, cut_up):
    assert decoder.duration(DOG) == duration(DOG)
    theirs = [decoder.sample(DOG, [SAMPLING], 0.5, 1), *decoder.shots(cut_up, [SAMPLING], 1)]
    ours = [sample(DOG, [SAMPLING], 0.5, 1), *shots(cut_up, [SAMPLING], 1)]
    for one, other in zip(theirs, ours, strict=True):
        assert (one.start, one.end) == (other.start, other.end)
        assert (one.frames[SAMPLING].pixels == other.frames[SAMPLING].pixels).all()


def test_paths_follow_the_callers_folder(decoder, monkeypatch):
    monkeypatch.chdir(DOG.parent)
    with pytest.raises(VideoError, match=r"^cat\.mp4: no such file"):
        decoder.duration("cat.mp4")
    assert decoder.duration("dog.mp4") == duration(DOG)


def test_calls_may_overlap_or_be_abandoned(decoder, cut_up):
    parts = decoder.shots(cut_up, [SAMPLING])
    assert next(parts).end == pytest.approx(1)
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(decoder.duration, [DOG, cut_up])) == [duration(DOG), 8]
    assert next(parts).end == pytest.approx(2)
    parts.close()
    assert decoder.duration(cut_up) == 8


FORKING = """
import os, sys
from clipsay.video import Decoder, Sampling
with Decoder(patience=10) as decoder:
    under_way = decoder.shots(sys.argv[1], [Sampling(2, 224)])
    print(next(under_way).end, decoder.duration(sys.argv[1]), flush=True)
    if not os.fork():
        under_way.close()
        print(decoder.duration(sys.argv[1]))
        sys.exit()
    print(os.wait()[1], len(list(under_way)), decoder.duration(sys.argv[1]))
"""


def test_a_fork_gets_children_of_its_own_and_leaves_its_parents_alone(cut_up):
    command = [sys.executable, "-W", "ignore", "-c", FORKING, cut_up]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (done.stdout.splitlines(), done.stderr) == (["1.0 8.0", "8.0", "0 7 8.0"], "")


def test_a_crash_costs_one_file(faulty):
    with Decoder() as decoder:
        with pytest.raises(VideoError, match=r"crash\.mp4: the decoder crashed"):
            decoder.sample(faulty("crash.mp4"), [SAMPLING])
        assert decoder.duration(DOG) == duration(DOG)


def test_a_hang_costs_one_file_and_slowness_is_no_hang(faulty):
    with Decoder(patience=1.5) as decoder:
        with pytest.raises(VideoError, match=r"hang\.mp4: the decoder hung"):
            decoder.sample(faulty("hang.mp4"), [SAMPLING])
        slow = faulty("slow.mp4", seconds=9)  # 90 frames, held up for 0.02 s each
        assert [part.end for part in decoder.shots(slow, [SAMPLING])] == [9]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_the_child_ends_quietly_with_a_script_that_has_no_main_guard(faulty, tmp_path, ending):
    (script := tmp_path / "script.py").write_text(
        "import contextlib, signal, sys; from clipsay.video import Decoder\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "print('ran', file=sys.stderr)\n"
        "with contextlib.suppress(KeyboardInterrupt), Decoder() as d: d.duration(sys.argv[1])"
    )
    command = [sys.executable, script, faulty("hang.mp4")]
    with subprocess.Popen(command, stderr=subprocess.PIPE, start_new_session=True) as process:
        assert [process.stderr.readline() for _ in range(2)] == [b"ran\n", b"hanging\n"]
        os.killpg(process.pid, ending)
        # The child shares this pipe, which therefore closes only when both have gone.
        assert process.communicate(timeout=20)[1] == b""
