"""The page of `clipsay serve`, in Chromium."""

import base64
import re

import pytest
from footage import CAR, FROG, show
from playwright.sync_api import expect
from synthetic import DOG

import clipsay

MARKUP = "<img src=x onerror=alert(1)>"
DROP = """([name, data]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([Uint8Array.from(atob(data), (c) => c.charCodeAt(0))], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


def drop(page, server, video):
    page.goto(server.url)
    page.evaluate(DROP, [video.name, base64.b64encode(video.read_bytes()).decode()])


def test_a_dropped_video_plays_with_its_captions(page, toy, toy_server, tmp_path):
    drop(page, toy_server, video := show(tmp_path / f"{MARKUP}.mp4", CAR, FROG))
    expect(page.get_by_role("status")).to_have_text(f"{MARKUP}.mp4: 2 captions")
    expect(page.locator("#shots .caption")).to_have_text([CAR, FROG])
    expect(page.get_by_role("progressbar", include_hidden=True)).to_have_js_property("value", 1)
    expect(page.locator("#timeline [aria-current=true]")).to_have_text(FROG)  # It played there.
    cues = "video => [...video.textTracks[0].cues].map((cue) => [cue.startTime, cue.text])"
    assert page.locator("video").evaluate(cues) == [[0, CAR], [2, FROG]]

    page.locator("video").evaluate("video => video.pause()")
    page.get_by_role("group", name="Timeline").get_by_text(CAR).click()
    assert page.locator("video").evaluate("video => video.currentTime") < 0.1
    for label, format in [("SRT", "srt"), ("WebVTT", "vtt")]:
        with page.expect_download() as download:
            page.get_by_role("link", name=label).click()
        assert download.value.suggested_filename.endswith(f".{format}")
        expected = clipsay.subtitles(toy.caption_all(video, shots=True), format)
        assert download.value.path().read_text() == expected


@pytest.mark.parametrize(("sound", "starts"), [(0, 0), (14, 10)])
def test_a_video_whose_timestamps_start_late_is_in_step(page, toy_server, tmp_path, sound, starts):
    drop(page, toy_server, show(tmp_path / "late.mp4", CAR, FROG, delay=10, sound=sound))
    cues = "[...document.querySelector('video').textTracks[0]?.cues ?? []].map((c) => c.startTime)"
    expect(page.locator("track")).to_have_js_property("readyState", 2)
    page.locator("#shots").get_by_role("button", name=f"0:{starts + 2:02}.0 to").press("Enter")
    assert page.evaluate(cues) == pytest.approx([10, 12], abs=0.1)
    assert page.locator("video").evaluate("v => v.currentTime") == pytest.approx(12.05, abs=0.1)
    expect(page.locator("#timeline [aria-current=true]")).to_have_text(FROG)


def test_playing_waits_while_the_keyboard_is_among_the_frames(page, toy_server, tmp_path):
    drop(page, toy_server, show(tmp_path / "a.mp4", CAR, FROG, each=9, fps=2))
    expect(player := page.locator("video")).to_have_js_property("paused", False)
    page.locator("#shots button").first.focus()
    page.keyboard.press("Shift+Tab")
    expect(page.locator("#now button").last).to_be_focused()
    expect(player).to_have_js_property("paused", True)


def test_a_video_that_cannot_play_shows_its_frames(page, toy_server, tmp_path):
    drop(page, toy_server, show(tmp_path / "old.avi", CAR, FROG, codec="mpeg4"))
    expect(page.get_by_text("This browser cannot play the video")).to_be_visible()
    expect(page.locator("#shots .caption")).to_have_text([CAR, FROG])
    frame = page.get_by_alt_text("The chosen frame")
    first = frame.get_attribute("src")
    page.locator("#shots").get_by_role("button", name="0:02.0 to 0:04.0").press("Enter")
    expect(frame).not_to_have_attribute("src", first)
    expect(frame).to_have_js_property("naturalWidth", 320)
    expect(page.locator("#now img")).to_have_count(4)


def test_a_file_that_is_no_video_says_so_and_the_next_one_works(page, toy_server, tmp_path):
    (bad := tmp_path / f"{MARKUP}.mp4").write_text("words")
    drop(page, toy_server, bad)
    expect(page.get_by_role("status")).to_contain_text(f"{MARKUP}.mp4: not a video")
    page.get_by_role("link", name="API").focus()
    page.keyboard.press("Tab")
    expect(page.get_by_label("Drop a video here")).to_be_focused()
    page.get_by_label("Drop a video here").set_input_files(show(tmp_path / "a.mp4", CAR))
    expect(page.locator("#shots .caption")).to_have_text([CAR])


def test_a_typed_caption_is_checked_and_its_words_lead_to_evidence(page, bundled, bundled_server):
    text = "A dog is near a horse <b>and</b> a car."
    page.set_viewport_size({"width": 360, "height": 740})
    drop(page, bundled_server, DOG)
    page.get_by_label("Check a caption").fill(text)
    page.keyboard.press("Enter")
    for word in bundled.check(DOG, text).words:
        name = re.compile(f"^{word.word}, support")
        (button := page.locator("#verdict").get_by_role("button", name=name).first).press("Enter")
        time, paused = page.locator("video").evaluate("v => [v.currentTime, v.paused]")
        assert (time, paused) == (pytest.approx(word.time, abs=0.01), True)
        assert ("doubtful" in button.get_attribute("aria-label")) == (word.support < 0.5)
    assert page.locator("#verdict b").count() == 0
    expect(page.locator("#verdict")).to_contain_text(">and</")
    assert page.evaluate("document.documentElement.scrollWidth") == 360

    page.get_by_label("Check a caption").fill("the")
    page.get_by_role("button", name="Check").click()
    expect(page.locator("#verdict")).to_contain_text("no content words")
