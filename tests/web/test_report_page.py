"""The file that `clipsay report` writes, in Chromium."""

import json

import pytest
from footage import CAR, FROG, show
from playwright.sync_api import expect

import clipsay
from clipsay.report.findings import write_hits, write_tags

MARKUP = "<!--<script><img src=x onerror=alert(1)>{{ 7 * 7 }}"


@pytest.fixture
def open_report(page, tmp_path):
    def write(systems, **options):
        for name, records in systems.items():
            (tmp_path / name).write_text("".join(f"{json.dumps(each)}\n" for each in records))
        output = tmp_path / "report.html"
        clipsay.write_report([tmp_path / name for name in systems], output, **options)
        page.goto(output.as_uri())

    return write


def test_a_word_shows_its_evidence_to_the_mouse_and_the_keyboard(page, open_report, tmp_path):
    show(tmp_path / "a.mp4", CAR, FROG)
    words = [
        {"word": "car", "support": 0.9, "time": 0.5},
        {"word": "frog", "support": 0.2, "time": 3.5},
    ]
    record = {"video": "a.mp4", "caption": "A car, a frog.", "support": 0.4, "words": words}
    open_report({"a.jsonl": [record]})
    frames = [image.get_attribute("src") for image in page.locator(".strip img").all()]
    assert len(frames) == 4
    assert frames[0] != frames[3]
    evidence = page.get_by_role("tooltip")

    page.get_by_role("button", name="car, support 0.90, at 0:00.5").hover()
    expect(evidence.locator("img")).to_have_attribute("src", frames[0])
    page.get_by_label("Sort").focus()
    page.keyboard.press("Tab")
    page.keyboard.press("Tab")
    frog = page.get_by_role("button", name="frog, support 0.20, doubtful")
    expect(frog).to_be_focused()
    assert "0.20 ?" in frog.evaluate("word => getComputedStyle(word, '::after').content")
    expect(evidence.locator("img")).to_have_attribute("src", frames[3])
    page.keyboard.press("Escape")
    expect(evidence).to_be_hidden()

    copy = "text => (getSelection().selectAllChildren(text), getSelection().toString())"
    assert page.locator(".caption").evaluate(copy) == "A car, a frog."
    expect(page.get_by_role("img", name="Frame at 0:00.5")).to_be_visible()

    def shades():
        return page.locator("button.word").evaluate_all(
            "words => words.map((word) => getComputedStyle(word).backgroundColor)"
        )

    light = shades()
    page.emulate_media(color_scheme="dark")
    assert len({*light, *shades()}) == 4


def test_a_doubtful_figure_is_never_rounded_up_to_the_threshold(page, open_report):
    words = [{"word": "dog", "support": 0.497, "time": 1}]
    open_report({"a.jsonl": [{"id": "a", "caption": "A dog.", "support": 0.5, "words": words}]})
    expect(page.get_by_role("button", name="dog, support 0.49, doubtful")).to_be_visible()


def test_many_clips_are_sorted_and_filtered_a_page_at_a_time(page, open_report):
    records = [
        {"id": f"clip{at}", "caption": f"A dog and {at} cats.", "support": (at + 7) % 300 / 300}
        for at in range(300)
    ]
    open_report({"a.jsonl": [{"id": "unjudged", "caption": "A dog.", "support": None}, *records]})
    names = page.locator("article h3")
    expect(names).to_have_count(50)
    page.get_by_label("Sort").select_option("Least supported first")
    expect(names.first).to_have_text("clip293")
    page.get_by_role("button", name="Show more").click()
    expect(page.get_by_role("status")).to_have_text("Showing 100 of 301")
    expect(page.locator("article").nth(50)).to_be_focused()
    page.get_by_label("Filter").fill("CATS 234")
    expect(names).to_have_text(["clip234"])


def test_systems_stand_side_by_side_with_their_hallucinations(page, open_report, tmp_path):
    (references := tmp_path / "truth.json").write_text(
        json.dumps({"a": ["a man rides a horse"], "b": ["a dog eats"]})
    )
    (vectors := tmp_path / "plane.vec").write_text("2 2\ndog 1 0\ncat 0 1\n")
    systems = {
        "one.jsonl": [{"id": "a", "caption": "A man rides."}, {"id": "b", "caption": "A dog."}],
        "two.jsonl": [{"id": "b", "caption": "A cat eats."}, {"id": "a", "caption": "A horse."}],
    }
    open_report(systems, references=references, metrics="coaha", vectors=vectors)
    page.get_by_label("Sort").select_option("Most hallucinated first")
    expect(page.locator("article h3")).to_have_text(["b", "a"])
    expect(page.locator("article s")).to_have_text(["cat"])
    one, two = page.locator("article").first.locator(".saying").all()
    assert "cat (not in the references)" in " ".join(two.inner_text().split())
    assert one.bounding_box()["y"] == two.bounding_box()["y"]
    page.set_viewport_size({"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_filter_finds_whole_words_and_marks_them(page, open_report):
    said = {
        "a": "A woman on a carpet.",
        "b": "The man's car, and a Man.",
        "my_café.mp4": "Łódź and a piñata.",
        "d": "一只狗在跑",
    }
    rows = [{"id": key, "caption": text} for key, text in said.items()]
    rows[1] |= {"support": 0.9, "words": [{"word": "man", "support": 0.9, "time": 1}]}
    open_report({"a.jsonl": rows})
    for query, names, marks in [
        ("man", ["b"], ["man", "Man"]),
        ("car MAN\N{RIGHT SINGLE QUOTATION MARK}S", ["b"], ["man", "'", "s", "car"]),
        ("car*", ["a", "b"], ["carpet", "car"]),
        ("cafe lodz pinata", ["my_café.mp4"], ["café", "Łódź", "piñata"]),
        ("cárpet.", ["a"], ["carpet."]),
        ("狗", ["d"], ["狗"]),
        ("(", [], []),
    ]:
        page.get_by_label("Filter").fill(query)
        expect(page.locator("article h3")).to_have_text(names)
        expect(page.locator("mark")).to_have_text(marks)


def test_after_back_the_list_follows_the_controls(page, open_report, tmp_path):
    rows = [("a", "A dog.", 0.9), ("b", "A cat.", 0.5), ("c", "A dog.", 0.1)]
    open_report(
        {"a.jsonl": [dict(zip(("id", "caption", "support"), r, strict=True)) for r in rows]}
    )
    page.get_by_label("Filter").fill("dog")
    page.get_by_label("Sort").select_option("support")
    page.goto(tmp_path.as_uri())
    page.go_back()
    expect(page.get_by_label("Filter")).to_have_value("dog")
    expect(page.get_by_label("Sort")).to_have_value("support")
    expect(page.locator("article h3")).to_have_text(["c", "a"])


def test_what_was_not_checked_says_so(page, open_report, tmp_path):
    (references := tmp_path / "truth.json").write_text('{"a": "a dog", "b": "a dog", "c": "a dog"}')
    (vectors := tmp_path / "plane.vec").write_text("2 2\ndog 1 0\ncat 0 1\n")
    rows = [{"id": name, "caption": "A dog."} for name in "abc"]
    systems, facts = {"one.jsonl": rows, "two.jsonl": rows[1:]}, page.locator(".saying > .faint")
    open_report(systems, references=references, metrics="bleu,cider")
    expect(facts).to_contain_text(["Words not checked against the video or the references"] * 5)
    expect(page.locator(".key")).to_have_count(0)
    expect(page.get_by_label("Sort")).to_be_hidden()
    expect(page.get_by_text("lower is better")).to_have_count(0)

    systems = {name: [row | {"support": 1} for row in own] for name, own in systems.items()}
    open_report(systems, references=references, metrics="coaha", vectors=vectors)
    assert ["not checked" in text for text in facts.all_inner_texts()] == [True] + [False] * 4
    expect(page.locator("article").first).to_contain_text("Not in two.jsonl")
    page.get_by_label("Sort").select_option("Most hallucinated first")
    expect(page.locator("article h3")).to_have_text(["b", "c", "a"])


def test_a_long_name_leaves_room_for_its_scores_on_a_phone(page, open_report, toy_dataset):
    page.set_viewport_size({"width": 390, "height": 664})
    rows = [{"id": "clip0", "caption": CAR}, {"id": "clip1", "caption": FROG}]
    open_report({f"{'predictions_' * 3}.jsonl": rows}, references=toy_dataset, metrics="bleu,cider")
    name, scores = page.locator("#scores").get_by_role("rowheader"), page.locator("#scores td")
    for score in scores.first, scores.last:
        score.scroll_into_view_if_needed()
        expect(score).to_be_in_viewport(ratio=0.9)
        assert (
            name.bounding_box()["x"] + name.bounding_box()["width"] <= score.bounding_box()["x"] + 1
        )


def test_hits_and_tags_are_drawn_as_frames(page, tmp_path):
    video = str(show(tmp_path / "a.mp4", CAR, FROG, CAR))
    write_hits([clipsay.Hit(video, 2, 4, FROG, 6.5, 2.1)], MARKUP, output := tmp_path / "a.html")
    page.goto(output.as_uri())
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    expect(page.locator(".strip img")).to_have_count(4)
    expect(page.locator(".best")).to_have_text("0:02.1")

    seen = {"car": ((0, 2), (4, 6)), "frog": ((2, 4),), "bus": ()}
    write_tags(
        [clipsay.Tag(video, key, 0.9 if at else 0.499, at) for key, at in seen.items()], output
    )
    page.reload()
    car, frog = page.locator(".saying").all()
    expect(car).to_contain_text("0:00.0 to 0:02.0, 0:04.0 to 0:06.0")
    expect(car.locator(".strip span")).to_have_text(["0:00.5", "0:01.5", "0:04.5", "0:05.5"])
    expect(frog.get_by_role("img")).to_have_count(4)
    expect(page.locator(".remark")).to_have_text("Not seen: bus (0.49)")
    page.get_by_label("Filter").fill("bus")
    expect(page.locator("article")).to_have_count(0)


def test_markup_stays_text(page, open_report):
    text = f"</script>{MARKUP}"
    records = [{"id": text, "caption": text}, {"video": "b.mp4", "error": text}]
    open_report({f"{MARKUP}.jsonl": records, "other.jsonl": records[:1]})
    expect(page.locator("article h3").first).to_have_text(text)
    expect(page.locator(".caption").first).to_have_text(text)
    expect(page.locator(".saying .faint").first).to_contain_text(f"{MARKUP}.jsonl")
    expect(page.locator(".fault")).to_contain_text(text)
    assert page.locator("main img").count() == 0


def test_a_run_is_drawn_and_fits_a_phone(page, toy_model, toy_dataset, tmp_path):
    clipsay.write_report(toy_model, output := tmp_path / "run.html", references=toy_dataset)
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(output.as_uri())
    log = list(map(json.loads, (toy_model / "log.jsonl").read_text().splitlines()))
    line = page.get_by_role("img", name="Training loss").locator("polyline")
    heights = line.evaluate("line => [...line.points].map((point) => point.y)")
    assert len(heights) == len(log)
    assert log[0]["loss"] > log[-1]["loss"]
    assert heights[0] < heights[-1]
    attention = page.get_by_role("table", name="Attention over motion").first
    expect(attention.get_by_role("rowheader")).to_have_text(CAR.lower().rstrip(".").split())
    expect(attention.get_by_role("img")).to_have_count(4)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
