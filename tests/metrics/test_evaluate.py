import html
import json
import os
import re
import resource
import subprocess
import sys
from statistics import fmean

import numpy as np
import pytest
from markdown_it import MarkdownIt

from clipsay import evaluate
from clipsay.cli import main
from clipsay.errors import DatasetError, UsageError

PLAIN = "bleu,rouge,cider"
PUBLISHED = f"{PLAIN},meteor"
KEYS = ["bleu1", "bleu2", "bleu3", "bleu4", "meteor", "rouge_l", "cider"]
REFERENCES = {
    "1": ["A dog runs across the grass.", "A puppy is running outside."],
    "2": ["A woman slices an onion.", "Someone is cutting an onion on a board."],
    "3": ["Two men play the guitar.", "Men are playing guitars on a stage."],
}
PREDICTIONS = {"1": "a dog is running", "2": "a woman is cutting an onion", "3": "men play a piano"}


@pytest.fixture
def files(tmp_path):
    """As Notepad saves them, in a folder with spaces."""
    folder = tmp_path / "my results"
    folder.mkdir()
    said = [{"image_id": int(key), "caption": text} for key, text in PREDICTIONS.items()]
    known = [json.dumps({"id": key, "captions": texts}) for key, texts in REFERENCES.items()]
    paths = folder / "the predictions.json", folder / "the references.jsonl"
    for path, text in zip(paths, [json.dumps(said, indent=1), "\n".join(known)], strict=True):
        path.write_text(text, encoding="utf-8-sig", newline="\r\n")
    return paths


@pytest.fixture
def command(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["clipsay", "evaluate", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    return run


def test_files_mappings_and_lists_give_the_same_scores(files):
    expected = evaluate(PREDICTIONS, REFERENCES, metrics=PLAIN)
    assert evaluate(*files, metrics=PLAIN) == expected
    numbered = {int(key): [text] for key, text in reversed(PREDICTIONS.items())}
    assert evaluate(numbered, str(files[1]), metrics=["CIDEr", "bleu4", "ROUGE-L"]) == expected
    listed = evaluate([*PREDICTIONS.values()], [*REFERENCES.values()], metrics=PLAIN)
    assert listed.as_dict() == expected.as_dict()
    assert expected.bleu1 == pytest.approx(100 * 13 / 14 * np.exp(1 - 15 / 14))
    assert expected.meteor is None


def test_the_command_gives_every_score_and_the_words_at_fault(command, files, tmp_path):
    code, out, _ = command(*files, "--format", "json", "--per-clip", tmp_path / "new/clips.jsonl")
    result = json.loads(out)
    clips = [json.loads(line) for line in (tmp_path / "new/clips.jsonl").read_text().splitlines()]
    assert (code, result["clips"], [clip["id"] for clip in clips]) == (0, 3, ["1", "2", "3"])
    for key in [*KEYS, "oh", "ah", "coaha", "faithfulness", "coverage"]:
        low, high = result["intervals"][key]
        assert low <= result[key] <= high
        if key not in KEYS[:5]:
            assert result[key] == pytest.approx(fmean(clip[key] for clip in clips))
    assert clips[2]["hallucinated_objects"] == ["piano"]


def test_the_table_shows_both_systems(command, files):
    code, out, _ = command(*files, "--metrics", "rouge", "--against", files[0])
    score = f"{evaluate(*files, metrics='rouge').rouge_l:.2f}"
    cells = out.splitlines()[1].split()
    assert code == 0
    assert cells[:2] + cells[5:] == [
        "ROUGE-L",
        score,
        score,
        "+0.00",
        "0.00",
        "to",
        "0.00",
        "1.000",
    ]


@pytest.fixture
def systems(tmp_path):
    """Three that get three, two and one of the clips right."""
    paths = [tmp_path / name for name in ("a/out.json", "b/out.json", "b/base_line.json")]
    for wrong, path in enumerate(paths):
        path.parent.mkdir(exist_ok=True)
        said = {key: "rain" if int(key) <= wrong else texts[0] for key, texts in REFERENCES.items()}
        path.write_text(json.dumps(said))
    return paths


def test_every_system_is_compared_under_its_own_name(command, files, systems):
    first, *others = systems
    arguments = [first, files[1], "--metrics=rouge", *(f"--against={path}" for path in others)]
    header, row = map(str.split, command(*arguments)[1].splitlines()[:2])
    assert [word for word in header if "/" in word] == ["a/out", "b/out", "b/base_line"]
    assert [row[1], row[5], row[11]] == ["100.00", "66.67", "33.33"]

    printed = json.loads(command(*arguments, "--format=json")[1])
    gaps = {name: each["rouge_l"]["difference"] for name, each in printed["comparisons"].items()}
    assert gaps == pytest.approx({"b/out": 100 / 3, "b/base_line": 200 / 3})
    assert printed["against"] == printed["comparisons"]["b/out"]


def test_python_takes_several_systems_in_any_form(systems):
    mappings = [json.loads(path.read_text()) for path in systems]
    lists = [list(mapping.values()) for mapping in mappings]
    for first, *others in [systems, list(map(str, systems)), mappings, lists]:
        references = list(REFERENCES.values()) if isinstance(first, list) else REFERENCES
        result = evaluate(first, references, metrics="rouge", against=others, names=[*"ABC"])
        scores = {name: each["rouge_l"].score for name, each in result.comparisons.items()}
        assert scores == pytest.approx({"B": 200 / 3, "C": 100 / 3})


def test_a_name_stays_text_in_markdown(command, files):
    names = ["*a* | <b>x</b> `c` \\", "[d](e) &amp; _f_ ~~g~~"]
    options = ["--against", files[0], "--name", names[0], "--name", names[1]]
    _, out, _ = command(*files, "--metrics=rouge", "--format=markdown", *options)
    page = MarkdownIt().enable(["table", "strikethrough"]).render(out)
    cells = re.findall(r"<t[hd] [^>]*>([^<]*)</t", page)
    assert (len(cells), cells[7]) == (14, "ROUGE-L")
    assert [html.unescape(cells[1]), html.unescape(cells[3])] == names
    assert evaluate(*files, metrics="rouge").signature in page


def test_a_name_stays_text_in_latex():
    names = ["a_1 & 5% {x} $#", "\\input ~^<|>--\nb"]
    result = evaluate(["x", "y"], ["a", "b"], metrics="rouge", against=["a", "b"], names=names)
    begin, _, header, _, row, _, end, *remarks = result.table("latex").splitlines()
    cells = list(map(str.strip, header.split(" & ")))
    assert (begin, end) == (r"\begin{tabular}{lrrrrrr}", r"\end{tabular}")
    assert cells[1:4] == [
        r"a\_1 \& 5\% \{x\} \$\#",
        r"95\% interval",
        r"\textbackslash{}input \textasciitilde{}\textasciicircum{}"
        r"\textless{}\textbar{}\textgreater{}-{}- b",
    ]
    assert row.split(" & ")[4].strip() == "$-$100.00"
    assert remarks[-1] == f"% Signature: {result.signature}"


def test_a_folder_of_sidecars_serves_on_either_side(tmp_path):
    for key, text in PREDICTIONS.items():
        (tmp_path / f"{key}.mp4").touch()
        (tmp_path / f"{key}.txt").write_text(text)
    expected = evaluate(PREDICTIONS, REFERENCES, metrics=PLAIN).as_dict()
    assert evaluate(tmp_path, REFERENCES, metrics=PLAIN).as_dict() == expected
    assert evaluate(PREDICTIONS, tmp_path, metrics="rouge").rouge_l == 100


def test_a_table_without_captions_is_the_file_that_is_blamed(command, files, tmp_path):
    (table := tmp_path / "table.csv").write_text("id,label\n1,dog\n2,onion\n3,band\n")
    for arguments in [(files[0], table), (table, files[1])]:
        code, _, said = command(*arguments)
        assert code == 1
        assert said.startswith(
            f"clipsay: {table}: holds no captions: its columns are 'id', 'label'"
        )


def test_references_that_are_all_empty_are_the_file_that_is_blamed(files, tmp_path):
    (table := tmp_path / "table.csv").write_text("id,caption\n1,\n2,\n3, \n")
    with pytest.raises(DatasetError, match=r"table\.csv: every reference caption is empty"):
        evaluate(files[0], table)


@pytest.mark.parametrize("stray", ["\n", "\r\n", "\r", "\u2028", "\t", " ||| "])
def test_a_separator_in_one_caption_shifts_no_other_score(stray):
    def scored(gap):
        references = REFERENCES | {"1": [f"A dog{gap}runs.", "A puppy runs."]}
        return evaluate(PREDICTIONS | {"1": f"a dog{gap}runs"}, references, metrics=PUBLISHED)

    assert scored(stray).per_clip[1:] == scored(" ").per_clip[1:]
    assert scored(stray).per_clip[0]["meteor"] == 100


@pytest.mark.parametrize("empty", ["", " \n", "..."])
def test_an_empty_caption_scores_zero(empty):
    references = REFERENCES | {"2": [*REFERENCES["2"], "?"]}
    one = evaluate(PREDICTIONS | {"2": empty}, references, metrics=PUBLISHED)
    every = evaluate(dict.fromkeys(PREDICTIONS, empty), references, metrics=PUBLISHED)
    assert {one.per_clip[1][key] for key in KEYS} == {getattr(every, key) for key in KEYS} == {0}


def test_references_without_words_score_zero():
    result = evaluate(["a dog", ""], ["!", "?"], metrics=PUBLISHED)
    assert [getattr(result, key) for key in KEYS] == pytest.approx([0] * 7, abs=1e-6)


def test_cider_of_one_clip_is_undefined_until_a_corpus_is_named(command, files, tmp_path):
    (tmp_path / "one.jsonl").write_text(json.dumps({"id": 2, "caption": PREDICTIONS["2"]}))
    one = [tmp_path / "one.jsonl", files[1], "--subset", "--metrics", PLAIN]

    code, out, err = command(*one)
    assert code == 0
    assert ["CIDEr-D", "undefined"] in map(str.split, out.splitlines())
    assert "undefined over one clip" in err
    assert "Scored 1 of the 3 clips" in err

    alone = json.loads(command(*one, "--format", "json")[1])
    helped = json.loads(command(*one, "--format", "json", "--corpus", files[1])[1])
    assert (alone["cider"], alone["intervals"]) == (None, {})
    assert helped["cider"] == pytest.approx(evaluate(*files, metrics="cider").per_clip[1]["cider"])


def test_the_signature_tells_settings_apart():
    settings = [{}, {"seed": 1}, {"corpus": REFERENCES}, {"corpus": PREDICTIONS}]
    results = [evaluate(PREDICTIONS, REFERENCES, metrics="cider", **each) for each in settings]
    assert len({result.signature for result in results}) == len(settings)


@pytest.mark.parametrize(
    ("predictions", "references", "fault"),
    [
        ({"1": "a"}, REFERENCES, "2 clips with no prediction.*2.*3"),
        (PREDICTIONS | {"4": "a"}, REFERENCES, "1 prediction with no clip.*4"),
        (PREDICTIONS | {1: "a"}, REFERENCES, "1 clip with duplicate predictions.*1"),
        ({"x": "a"}, {"a/x.mp4": "a", "b/x.mp4": "b"}, "1 prediction with an ambiguous stem.*x"),
        (PREDICTIONS | {"1": None}, REFERENCES, "clip '1': expected a caption"),
    ],
)
def test_nothing_is_dropped_in_silence(predictions, references, fault):
    with pytest.raises(DatasetError, match=fault):
        evaluate(predictions, references, metrics=PLAIN)


def test_a_subset_compares_two_systems_on_the_clips_that_both_have():
    other = {"3": PREDICTIONS["3"], "2": PREDICTIONS["2"]}
    result = evaluate(PREDICTIONS, REFERENCES, metrics=PLAIN, against=other, subset=True)
    assert [clip["id"] for clip in result.per_clip] == ["2", "3"]
    assert result.against["cider"].difference == 0


def test_a_split_and_second_names_choose_the_references(command, files, tmp_path):
    (tmp_path / "split.txt").write_text("1\n3\n")
    (tmp_path / "names.txt").write_text("dog 1\nonion 2\nband 3\n")
    (tmp_path / "said.tsv").write_text("id\tcaption\ndog\tA puppy is running outside\nband\train\n")
    options = ["--split", tmp_path / "split.txt", "--ids", tmp_path / "names.txt", "--format=json"]
    _, out, _ = command(tmp_path / "said.tsv", files[1], "--metrics", "rouge", *options)
    assert json.loads(out)["rouge_l"] == 50


def coin_flips(hits, clips):
    return ["heads"] * hits + ["tails"] * (clips - hits)


def test_the_interval_is_the_binomial_one():
    result = evaluate(coin_flips(200, 400), ["heads"] * 400, metrics="rouge")
    assert result.intervals["rouge_l"] == pytest.approx((50 - 4.9, 50 + 4.9), abs=0.6)


@pytest.mark.parametrize(("wins", "exact"), [(0, 1), (1, 1), (3, 1 / 4), (5, 1 / 16), (20, 0.001)])
def test_the_paired_test_is_the_sign_test_when_scores_are_all_or_nothing(wins, exact):
    ours, theirs = coin_flips(50 + wins, 100), coin_flips(50, 100)
    other = evaluate(ours, ["heads"] * 100, against=theirs, metrics="rouge").against["rouge_l"]
    assert (other.score, other.difference) == pytest.approx((50, wins))
    assert other.p == pytest.approx(exact, rel=0.25)
    assert 0 <= other.interval[0] <= wins <= other.interval[1] <= wins + 9


@pytest.mark.parametrize(
    ("options", "fault"),
    [
        (["--metrics", "spice"], "no metric is called 'spice'"),
        (["--metrics", ""], "no metric is called ''"),
        (["--metrics", "bleu", "--vectors", "wiki.vec"], "--vectors is for coaha"),
        (["--name", "a", "--name", "b"], "one for each system"),
    ],
)
def test_wrong_usage_exits_2_with_one_line(command, files, options, fault):
    code, out, err = command(*files, *options)
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert fault in err


def test_a_fault_in_a_file_exits_1_and_names_it(command, files, tmp_path):
    (tmp_path / "short.jsonl").write_text('{"id": 1, "caption": "a dog"}')
    code, out, err = command(*files, "--metrics", PLAIN, "--against", tmp_path / "short.jsonl")
    assert (code, out, err.count("\n")) == (1, "", 1)
    assert "short.jsonl: 2 clips with no prediction" in err


def test_per_clip_never_overwrites_an_input(command, files):
    before = files[0].read_bytes()
    assert command(*files, "--metrics", PLAIN, "--per-clip", files[0])[0] == 2
    assert files[0].read_bytes() == before


def test_per_clip_replaces_its_file_whole_or_not_at_all(command, files, tmp_path):
    (link := tmp_path / "latest.jsonl").symlink_to(scores := tmp_path / "scores.jsonl")
    scores.touch(0o600)
    arguments = *files, "--metrics", "rouge", "--per-clip", link
    assert command(*arguments)[0] == 0
    assert (len((before := scores.read_text()).splitlines()), scores.stat().st_mode) == (
        3,
        0o100600,
    )

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50, limits[1]))
    try:
        code, _, said = command(*arguments)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (code, said) == (1, f"clipsay: {scores}: cannot write: File too large\n")
    assert link.read_text() == before


def test_per_clip_writes_into_a_pipe(command, files):
    reader, writer = os.pipe()
    assert command(*files, "--metrics", "rouge", "--per-clip", f"/dev/fd/{writer}")[0] == 0
    os.close(writer)
    with os.fdopen(reader) as lines:
        assert [json.loads(line)["id"] for line in lines] == ["1", "2", "3"]


def test_without_its_extra_meteor_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "pycocoevalcap", None)
    with pytest.raises(UsageError, match=r"pip install ..\[meteor\]"):
        evaluate(PREDICTIONS, REFERENCES, metrics="meteor")
    result = evaluate(PREDICTIONS, REFERENCES)
    assert result.meteor is None
    assert result.cider > 0


def test_needs_no_java_and_writes_nothing(files):
    """What a read-only install needs. File modes cannot show it, since they do not bind root."""
    expected = evaluate(*files, metrics=PUBLISHED)
    script = """if True:
        import os, sys
        from clipsay.cli import main

        def watch(event, details):
            writes = event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR)
            heavy = event == "import" and details[0] in ("torch", "onnxruntime", "av")
            if writes or heavy or event in ("os.mkdir", "subprocess.Popen"):
                sys.exit(f"{event} {details[0]}")

        sys.addaudithook(watch)
        main()
    """
    arguments = ["evaluate", *files, "--metrics", PUBLISHED, "--format", "json"]
    done = subprocess.run(
        [sys.executable, "-B", "-c", script, *arguments],
        env=os.environ | {"PATH": ""},
        capture_output=True,
    )
    assert (done.returncode, done.stderr) == (0, b"")
    assert json.loads(done.stdout)["meteor"] == expected.meteor
