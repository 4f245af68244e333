"""The main flows in Firefox, through Mozilla's Marionette: Playwright drives only its own build."""

import json
import shutil

import pytest
from footage import CAR, FROG, WHALE, show
from marionette_driver import By, Wait
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette
from synthetic import DOG

import clipsay

PLAYER = "document.querySelector('video')"


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("needs firefox")
    workspace = str(tmp_path_factory.mktemp("firefox"))
    offline = {"network.dns.disabled": True}
    options = {"app": "fxdesktop", "headless": True, "port": 0, "prefs": offline}
    browser = Marionette(bin=program, workspace=workspace, gecko_log=workspace, **options)
    browser.start_session()
    yield browser
    browser.quit(in_app=False, clean=True)
    browser.cleanup()


def expect(browser, script, value):
    found = [None]

    def has_it(_):
        found[0] = browser.execute_script(f"return {script}")
        return found[0] == value

    try:
        Wait(browser, timeout=30).until(has_it)
    finally:
        assert found[0] == value


def texts(selector):
    return f"[...document.querySelectorAll('{selector}')].map((each) => each.textContent)"


def test_videos_are_captioned_played_in_step_and_kept(firefox, toy_server, tmp_path):
    late = show(tmp_path / "a.webm", CAR, FROG, delay=10, codec="libvpx")
    old = show(tmp_path / "b.avi", WHALE, codec="mpeg4")
    firefox.navigate(toy_server.url)
    firefox.find_element(By.ID, "file").send_keys(f"{late}\n{old}")
    expect(firefox, texts("#status"), ["2 videos: 3 captions"])
    expect(firefox, texts("#shots .caption"), [CAR, FROG])
    expect(firefox, texts("#timeline [aria-current]"), [FROG])  # It played there.
    # Firefox starts its clock at the first frame, whatever that frame's stamp.
    cues = f"[...{PLAYER}.textTracks[0].cues].map((cue) => [cue.startTime, cue.text])"
    expect(firefox, cues, [[0, CAR], [2, FROG]])
    firefox.execute_script(f"{PLAYER}.pause()")
    firefox.find_element(By.CSS_SELECTOR, "#shots .when").click()
    expect(firefox, f"{PLAYER}.currentTime", pytest.approx(0.05, abs=0.01))

    firefox.find_elements(By.CSS_SELECTOR, "#videos button")[1].click()
    expect(firefox, "document.querySelector('#stand-in img').width > 0", True)
    firefox.navigate(f"{toy_server.url}docs")
    firefox.go_back()
    expect(firefox, texts("#shots .caption"), [WHALE])


def test_a_caption_is_checked(firefox, bundled_server):
    firefox.navigate(bundled_server.url)
    firefox.find_element(By.ID, "file").send_keys(str(DOG))
    expect(firefox, texts("#status"), ["dog.mp4: 1 caption"])
    firefox.find_element(By.ID, "claim").send_keys(f"A dog and a bus.{Keys.ENTER}")
    expect(firefox, texts("#verdict .doubtful"), ["bus"])


def test_a_report_is_filtered_and_survives_back(firefox, tmp_path):
    said = {"a": "A woman.", "b": "A man in a café."}
    (captions := tmp_path / "a.json").write_text(json.dumps(said))
    clipsay.write_report(captions, output := tmp_path / "a.html")
    firefox.navigate(output.as_uri())
    firefox.find_element(By.ID, "filter").send_keys("man cafe")
    firefox.navigate(captions.parent.as_uri())
    firefox.go_back()
    expect(firefox, texts("article h3"), ["b"])
    expect(firefox, texts("mark"), ["man", "café"])
