"""pycocoevalcap as an oracle, and captions to try on it."""

import shutil
import subprocess
import threading
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pycocoevalcap.meteor import meteor
from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer

needs_java = pytest.mark.skipif(not shutil.which("java"), reason="the oracle needs Java")

WORDS = """
    a A the The is are of on in with it he she man men guy person woman lady child kids dog dogs
    puppy bike bicycle car automobile run runs ran running cuts cutting slices slicing talks
    speaking plays playing played large big small little some lot few several front top
""".split()  # noqa: SIM905
AWKWARD = """
    don't can't won't isn\u2019t it's dog's dogs' I'm they're we'll cannot gonna o'clock ma'am 'em
    t-shirt well-known 5-year-old mother-in-law black/white 1/2 ½ 2 10 3.5 1,000 10:30 3rd '90s $5
    50% £2 café naïve Über señor собака 一只狗 Mr. dr. etc. U.S. e.g. a.m. no. vs. R&B <unk> :) x²
""".split()  # noqa: SIM905
GAPS = [" "] * 24
GAPS += [", ", ". ", ",", ".", "! ", "? ", "; ", ": ", "... ", "…", " (", ") "]
GAPS += [" - ", "-", "--", " — ", " & ", "/", "*", "  ", "\t"]
GAPS += [' "', '" ', " '", "' ", " “", "” ", "\u2019"]


def captions(words=WORDS + AWKWARD, gaps=GAPS):
    pieces = st.lists(st.tuples(st.sampled_from(words), st.sampled_from(gaps)), min_size=1)
    return pieces.map(lambda pairs: "".join(map("".join, pairs)))


def examples(strategy, count):
    """Draws a batch, since Java is too slow to start once for each example."""
    drawn = []

    @settings(
        max_examples=count,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(strategy)
    def collect(example):
        drawn.append(example)

    collect()
    return drawn


def java_tokenized(texts):
    """A neutral line follows each text, since the oracle lets a line change the one before."""
    batch = {n: [{"caption": text}, {"caption": "end"}] for n, text in enumerate(texts)}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JAVA_TOOL_OPTIONS", "-Dfile.encoding=UTF-8")
        return [lines[0] for lines in PTBTokenizer().tokenize(batch).values()]


class _Meteor(meteor.Meteor):
    """Talks to a program that someone else starts and stops."""

    def __init__(self, process):
        self.meteor_p, self.lock = process, threading.Lock()

    def __del__(self):
        """The original waits for ever on its lock once the program has died."""


def java_meteor(gts, res):
    """The table is named with -a, since the program cannot find it under a path with a space."""
    java = ["java", "-Dfile.encoding=UTF-8", "-Xmx2G", "-jar", meteor.METEOR_JAR]
    options = ["-", "-", "-stdio", "-l", "en", "-norm", "-a", "data/paraphrase-en.gz"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*java, *options], cwd=Path(meteor.__file__).parent, **pipes) as process:
        try:
            return _Meteor(process).compute_score(gts, res)
        finally:
            process.kill()
