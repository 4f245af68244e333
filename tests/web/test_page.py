"""The page of `clipsay serve`, in Chromium."""

import base64
import shutil
import subprocess
from dataclasses import replace

import pytest
from footage import BANANA, CAR, FROG, SENTENCES, WHALE, show
from playwright.sync_api import expect
from synthetic import DOG

import clipsay

MARKUP = "<img src=x onerror=alert(1)>"
PHONE, LAPTOP = {"width": 390, "height": 664}, {"width": 1280, "height": 640}
DROP = """(files) => {
    const dataTransfer = new DataTransfer();
    for (const [name, data] of files) {
        const bytes = Uint8Array.from(atob(data), (letter) => letter.charCodeAt(0));
        dataTransfer.items.add(new File([bytes], name, { lastModified: 0 }));
    }
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""
CUES = "video => [...video.textTracks[0].cues].map((cue) => [cue.startTime, cue.text])"


def drop(page, *videos):
    page.evaluate(
        DROP, [[each.name, base64.b64encode(each.read_bytes()).decode()] for each in videos]
    )


def captions(page):
    return page.locator("#shots .caption")


def time_of(page):
    return page.locator("video").evaluate("video => video.currentTime")


def downloaded(page, label):
    with page.expect_download() as download:
        page.get_by_role("button", name=label).click()
    return download.value.suggested_filename, download.value.path().read_bytes().decode()


def wait_for_player(page):
    """Until the subtitles are in step, and it has gone to the first shot."""
    expect(page.locator("video")).to_have_js_property("paused", False)
    page.locator("video").evaluate("video => video.pause()")


@pytest.fixture
def page(page, toy_server):
    page.goto(toy_server.url)
    return page


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("videos")


@pytest.fixture(scope="module")
def two(folder):
    return show(folder / "two.mp4", CAR, FROG)


@pytest.fixture(scope="module")
def whale(folder):
    return show(folder / "whale.mp4", WHALE, each=9)


@pytest.fixture(scope="module")
def forty(folder):
    return show(folder / "forty.mp4", *SENTENCES[:4] * 10, each=2, fps=10)


def test_a_dropped_video_plays_with_its_captions(page, toy, tmp_path):
    name = f'{MARKUP} "b" %22'
    drop(page, video := show(tmp_path / f"{name}.mp4", CAR, FROG))
    expect(page.get_by_role("status")).to_have_text(f"{name}.mp4: 2 captions")
    expect(captions(page)).to_have_text([CAR, FROG])
    expect(page.locator("#timeline [aria-current=true]")).to_have_text(FROG)  # It played there.
    assert page.locator("video").evaluate(CUES) == [[0, CAR], [2, FROG]]

    page.locator("video").evaluate("video => video.pause()")
    page.get_by_role("group", name="Timeline").get_by_text(CAR).click()
    assert time_of(page) < 0.1
    for label, format in [("SRT", "srt"), ("WebVTT", "vtt")]:
        saved, text = downloaded(page, label)
        assert saved.endswith(f".{format}")
        assert text == clipsay.subtitles(toy.caption_all(video, shots=True), format)


def test_captions_appear_as_they_are_written(page, gate, tmp_path):
    drop(page, show(tmp_path / "a.mp4", CAR, FROG, WHALE, BANANA))
    for done, said in enumerate([[CAR], [CAR, FROG]], 1):
        gate.turns.release()
        expect(captions(page)).to_have_text(said)
        expect(page.get_by_role("progressbar")).to_have_js_property("value", done / 4)

    page.get_by_role("button", name="Stop").click()
    expect(page.get_by_role("status")).to_have_text("a.mp4: 2 captions, stopped")
    gate.open()
    page.get_by_role("button", name="Continue").click()
    expect(page.get_by_role("status")).to_have_text("a.mp4: 4 captions")
    expect(captions(page)).to_have_text([CAR, FROG, WHALE, BANANA])


def test_a_new_video_goes_before_a_long_one_with_a_queue_of_one(page, strict, half_hour, two):
    page.goto(strict.url)
    page.get_by_label("Choose files").set_input_files(half_hour / "cuts.mp4")
    expect(captions(page).nth(1)).to_have_text(WHALE)
    drop(page, two)
    expect(captions(page)).to_have_text([CAR, FROG])
    expect(page.get_by_role("status")).to_contain_text("Captioning cuts.mp4")
    expect(page.get_by_role("alert")).to_be_hidden()


def test_shots_that_say_the_same_become_one_caption_even_across_a_stop(
    page, toy, gate, keeping, tmp_path, monkeypatch
):
    describe, times = toy.describe, page.locator("#shots .when")
    monkeypatch.setattr(
        toy, "describe", lambda *a: [replace(describe(*a)[0], caption=CAR, words=())]
    )
    drop(page, show(tmp_path / "a.mp4", CAR, FROG, WHALE, BANANA))
    for end in 2, 4:
        gate.turns.release()
        expect(times).to_have_text([f"0:00.0 to 0:0{end}.0"])
    page.get_by_role("button", name="Stop").click()
    gate.open()
    page.get_by_role("button", name="Continue").click()
    expect(page.get_by_role("status")).to_have_text("a.mp4: 1 caption")
    expect(times).to_have_text(["0:00.0 to 0:08.0"])
    expect(page.locator("#now span")).to_contain_text(["0:01.", "0:03.", "0:05.", "0:07."])
    ends = "video => [...video.textTracks[0].cues].map((cue) => cue.endTime)"
    assert page.locator("video").evaluate(ends) == [8]

    page.route("**/check-upload", lambda route: route.fulfill(status=422, json={"error": "Sent."}))
    page.get_by_label("Check a caption").fill("the")
    page.keyboard.press("Enter")
    expect(page.locator("#verdict")).to_contain_text("no content words")


def test_the_next_video_shows_nothing_of_the_last(page, whale, tmp_path):
    def subtitles_drawn():
        browser = page.context.new_cdp_session(page)  # Only it sees inside the player.
        player = browser.send("Runtime.evaluate", {"expression": "document.querySelector('video')"})
        inside = {"objectId": player["result"]["objectId"], "depth": -1, "pierce": True}
        drawn = str(browser.send("DOM.describeNode", inside))
        return [sentence for sentence in SENTENCES if sentence in drawn]

    page.get_by_role("link", name="API", exact=True).click()
    late = show(tmp_path / "late.mp4", CAR, each=9, delay=100)
    for video, sentence in (whale, WHALE), (late, CAR), (whale, WHALE):
        drop(page, video)
        expect(captions(page)).to_have_text([sentence])
        expect(player := page.locator("video")).to_be_visible()
        expect(player).to_have_js_property("paused", False)
        player.evaluate("video => new Promise((done) => video.requestVideoFrameCallback(done))")
        assert subtitles_drawn() == [sentence]
        player.evaluate("video => video.pause()")
    expect(page.get_by_text("A word's figure")).to_be_hidden()  # This model gives none.

    page.reload()
    page.get_by_label("Length").select_option("brief")
    expect(page.get_by_role("alert")).to_contain_text("drop it again")
    expect(page.get_by_alt_text("The chosen frame")).to_be_hidden()
    page.get_by_label("Length").select_option("default")
    expect(page.get_by_alt_text("The chosen frame")).to_be_visible()
    expect(page.get_by_role("alert")).to_be_hidden()


def test_the_three_lengths_are_offered(page, toy, two, monkeypatch):
    styles, describe = [], toy.describe
    monkeypatch.setattr(toy, "describe", lambda *a: styles.append(a[1]) or describe(*a))
    expect(page.get_by_label("Length").get_by_role("option")).to_have_count(3)
    expect(page.get_by_role("option", name="A paragraph")).to_be_disabled()  # This model has none.
    drop(page, two)
    expect(page.get_by_role("status")).to_have_text("two.mp4: 2 captions")
    for length in "brief", "default":
        page.get_by_label("Length").select_option(length)
        expect(page.get_by_role("status")).to_have_text("two.mp4: 2 captions")
        expect(captions(page)).to_have_text([CAR, FROG])
    assert styles == ["default", "default", "brief", "brief"]


def test_several_files_are_captioned_and_saved_as_the_command_saves_them(
    page, toy, two, whale, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (bad := tmp_path / "notes.mp4").write_text("words")
    shutil.copy(whale, tmp_path)
    date = "com.apple.quicktime.creationdate=2021-03-04T05:06:07+0200"
    dated = "-c", "copy", "-movflags", "use_metadata_tags", "-metadata", date
    subprocess.run(["ffmpeg", "-v", "error", "-i", two, *dated, "=1+1.mp4"], check=True)
    drop(page, whale, bad, tmp_path / "=1+1.mp4")
    expect(page.get_by_role("status")).to_have_text("3 videos: 3 captions, 1 failed")
    expect(captions(page)).to_have_text([CAR, FROG])
    expect(page.locator("#videos li")).to_contain_text([CAR, "not a video", WHALE])
    page.get_by_role("button", name="whale.mp4").click()
    expect(captions(page)).to_have_text([WHALE])

    for label in "JSON", "CSV":
        name, text = downloaded(page, label)
        clipsay.write_captions(toy, ["=1+1.mp4", "notes.mp4", "whale.mp4"], name, shots=True)
        assert text == (tmp_path / name).read_bytes().decode()
    assert "\n'=1+1.mp4," in text
    assert "2021-03-04 05:06:07" in text


@pytest.mark.parametrize("how", ["chosen", "dropped"])
def test_a_folder_gives_its_videos_and_says_what_it_left_out(page, tmp_path, how):
    for name, sentence in {"10.MP4": CAR, "9.mp4": FROG, "in/9.mp4": WHALE, ".a.mp4": CAR}.items():
        show(tmp_path / "trip" / name, sentence, muxer="mp4")
    (tmp_path / "trip" / "notes.txt").write_text("words")
    if how == "chosen":
        page.get_by_label("Choose a folder").set_input_files(tmp_path / "trip")
    else:
        browser = page.context.new_cdp_session(page)
        data = {"items": [], "files": [str(tmp_path / "trip")], "dragOperationsMask": 1}
        for kind in "dragEnter", "dragOver", "drop":
            browser.send("Input.dispatchDragEvent", {"type": kind, "x": 99, "y": 99, "data": data})
    expect(page.get_by_role("status")).to_have_text("3 videos: 3 captions")
    expect(page.locator("#videos bdi")).to_have_text(["trip/9.mp4", "trip/10.MP4", "trip/in/9.mp4"])
    expect(page.get_by_role("alert")).to_have_text("Passed over 1 other file in the folder.")

    page.set_viewport_size(PHONE)
    drop(page, show(tmp_path / "fourth.mp4", BANANA))
    expect(captions(page)).to_have_text([BANANA])
    expect(page.locator("#videos bdi").last).to_be_in_viewport(ratio=0.99)


def test_a_video_that_cannot_play_shows_frames_and_the_next_starts_at_zero(page, two, tmp_path):
    drop(page, show(tmp_path / "old.avi", WHALE, BANANA, each=6, fps=5, codec="mpeg4"))
    expect(page.get_by_text("This browser cannot play the video")).to_be_visible()
    expect(captions(page)).to_have_text([WHALE, BANANA])
    frame = page.get_by_alt_text("The chosen frame")
    first = frame.get_attribute("src")
    page.locator("#shots").get_by_role("button", name="0:06.0 to").click()
    expect(frame).not_to_have_attribute("src", first)
    expect(frame).to_have_js_property("naturalWidth", 320)
    expect(page.locator("#now img")).to_have_count(4)

    page.emulate_media(reduced_motion="reduce")  # So it stays where it starts.
    drop(page, two)
    expect(captions(page)).to_have_text([CAR, FROG])
    expect(page.locator("video")).to_have_js_property("readyState", 4)
    assert (time_of(page), page.locator("video").evaluate(CUES)) == (0, [[0, CAR], [2, FROG]])


@pytest.mark.parametrize(
    ("name", "sound", "starts"), [("a.mp4", 0, 0), ("a.mkv", 0, 0), ("a.mp4", 14, 10)]
)
def test_a_video_whose_timestamps_start_late_is_in_step(page, tmp_path, name, sound, starts):
    drop(page, show(tmp_path / name, CAR, FROG, delay=10, sound=sound))
    expect(captions(page)).to_have_count(2)
    wait_for_player(page)
    assert time_of(page) >= 10
    page.locator("#shots").get_by_role("button", name=f"0:{starts + 2:02}.0 to").press("Enter")
    cues = [start for start, _ in page.locator("video").evaluate(CUES)]
    assert cues == pytest.approx([10, 12], abs=0.1)
    assert time_of(page) == pytest.approx(12.05, abs=0.1)
    expect(page.locator("#timeline [aria-current=true]")).to_have_text(FROG)


def test_playing_waits_while_the_keyboard_is_among_the_frames(page, whale):
    drop(page, whale)
    expect(player := page.locator("video")).to_have_js_property("paused", False)
    page.get_by_role("button", name="SRT").focus()
    page.keyboard.press("Shift+Tab")
    expect(page.locator("#now button").last).to_be_focused()
    expect(player).to_have_js_property("paused", True)


def test_forty_shots_fit_a_laptop_and_a_phone(page, forty, tmp_path):
    page.set_viewport_size(LAPTOP)
    drop(page, forty)
    expect(page.get_by_role("status")).to_have_text("forty.mp4: 40 captions")
    wait_for_player(page)
    segments, entries = page.locator("#timeline button"), page.locator("#shots li")
    assert set(segments.all_inner_texts()) == {""}
    frames = segments.evaluate_all("all => all.map((each) => each.style.backgroundImage)")
    assert len(set(frames[:4])) == 4

    segments.nth(30).click()
    expect(entries.nth(30)).to_be_in_viewport(ratio=0.99)
    scope = page.get_by_label("Check against")
    expect(scope).to_have_value("video")
    expect(scope.get_by_role("option").last).to_have_text("This shot, 1:00.0 to 1:02.0")

    page.route("**/check-upload", lambda route: route.fulfill(status=422, json={"error": "No."}))
    (claim := page.get_by_label("Check a caption")).fill("A dog.")
    claim.press("Enter")
    expect(page.locator("#verdict")).to_have_text("⚠ No.")
    expect(page.locator("#verdict")).to_be_in_viewport(ratio=0.99)
    assert (page.evaluate("scrollY"), claim.bounding_box()["width"] > 300) == (0, True)

    page.set_viewport_size(PHONE)
    entries.last.scroll_into_view_if_needed()
    claim.scroll_into_view_if_needed()
    expect(page.locator("video")).not_to_be_in_viewport(ratio=0.99)
    entries.last.get_by_role("button").click()
    expect(page.locator("video")).to_be_in_viewport(ratio=0.99)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]

    page.emulate_media(reduced_motion="reduce")
    drop(page, show(tmp_path / "next.mp4", *SENTENCES[:8]))
    expect(captions(page)).to_have_count(8)
    expect(page.locator("#shots")).to_have_js_property("scrollTop", 0)


def test_captions_outlast_a_bad_drop_the_api_and_a_reload(page, two, tmp_path):
    drop(page, two)
    expect(captions(page)).to_have_text([CAR, FROG])
    (bad := tmp_path / f"{MARKUP}.mp4").write_text("words")
    drop(page, bad)
    expect(page.get_by_role("alert")).to_contain_text(f"{MARKUP}.mp4: not a video")
    page.get_by_role("link", name="API", exact=True).click()
    expect(page.get_by_role("heading", name="POST /caption")).to_be_visible()
    page.go_back()
    expect(page.locator("video")).to_be_visible()
    expect(captions(page)).to_have_text([CAR, FROG])

    page.reload()
    expect(captions(page)).to_have_text([CAR, FROG])
    expect(page.get_by_alt_text("The chosen frame")).to_have_js_property("naturalWidth", 320)
    drop(page, two)
    wait_for_player(page)
    expect(page.locator("#videos li")).to_have_count(2)
    page.get_by_role("button", name="Clear").click()
    page.reload()
    expect(page.locator("#toolbar")).to_be_hidden()


def test_the_keyboard_reaches_the_file_chooser(page, two):
    page.get_by_role("link", name="API", exact=True).focus()
    page.keyboard.press("Tab")
    expect(page.get_by_label("Choose files")).to_be_focused()
    page.get_by_label("Choose files").set_input_files(two)
    expect(captions(page)).to_have_text([CAR, FROG])


def test_a_typed_caption_is_checked_without_a_second_upload(page, bundled, bundled_server):
    def check(text):
        page.get_by_label("Check a caption").fill(text)
        page.keyboard.press("Enter")

    def words():
        expect(page.locator("#verdict")).to_contain_text(">and</")
        return page.locator("#verdict").get_by_role("button").all()

    text, routes = "A dog is near a horse <b>and</b> a car.", []
    expected = [(word.word, word.support < 0.5) for word in bundled.check(DOG, text).words]
    page.set_viewport_size(PHONE)
    page.goto(bundled_server.url)
    expect(page.get_by_text("until 10 minutes after their last use")).to_be_visible()
    page.on("request", lambda asked: asked.method == "POST" and routes.append(asked.url))
    drop(page, DOG)
    for server_has_it in True, False:
        check(text)
        found = [(w.inner_text(), "doubtful" in w.get_attribute("aria-label")) for w in words()]
        assert found == expected
        expect(page.locator("#verdict")).to_be_in_viewport(ratio=0.99)
        for word in words():
            word.focus()
            expect(page.get_by_role("tooltip")).to_contain_text(word.inner_text())
            word.press("Enter")
            assert word.get_attribute("aria-label").endswith(f"at 0:0{time_of(page):.1f}")
        check("the")
        expect(page.locator("#verdict")).to_contain_text("no content words")
        if server_has_it:
            assert [url.rpartition("/")[2] for url in routes] == ["captions", "check", "check"]
            page.route("**/check", lambda route: route.fulfill(status=410, json={"error": "Gone."}))
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
