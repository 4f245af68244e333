"""The manual's examples run, and give what it shows."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from clipsay.cli import app

ROOT = Path(__file__).parents[1]
PAGES = {page: page.read_text() for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}


def blocks(language):
    pattern = re.compile(rf"^```{language}\n(.*?)^```", re.S | re.M)
    return [block for text in PAGES.values() for block in pattern.findall(text)]


def without_figures(text):
    """Supports differ in the last digit between CPUs."""
    return re.sub(r"\d\.\d+", "#", text)


TURNS = [turn for block in blocks("console") for turn in block.split("$ clipsay ")]


@pytest.mark.parametrize("turn", [turn for turn in TURNS if "examples/" in turn])
def test_a_shown_command_prints_what_is_shown(command, turn):
    line, _, shown = turn.partition("\n")
    printed = command(*shlex.split(line), cwd=ROOT).stdout
    if line.startswith("caption"):  # A close call between two words can go either way on a CPU.
        ours, theirs = (set(re.findall(r"\w{3,}", text)) for text in (printed, shown))
        assert len(ours & theirs) > len(theirs) / 2
    else:
        assert without_figures(printed) == without_figures(shown)


@pytest.mark.parametrize("code", [b for b in blocks("python") if re.search(r"print\(.*  # ", b)])
def test_python_prints_what_its_comments_say(code):
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True)
    assert printed.splitlines() == re.findall(r"print\(.*  # (.*)", code)


def test_every_option_in_a_command_line_exists():
    commands = typer.main.get_command(app).commands
    for page, text in PAGES.items():
        for name, rest in re.findall(
            r"^clipsay ([a-z]+) ([^#\n]*)", text.replace("\\\n", ""), re.M
        ):
            if name in commands:
                known = {o for p in commands[name].params for o in [*p.opts, *p.secondary_opts]}
                assert set(re.findall(r"(?<= )--[\w-]+", f" {rest}")) <= known, page


def anchors(text):
    headings = re.findall(r"^#+ (.*)", text, re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_leads_to_a_file_and_a_heading():
    for page, text in PAGES.items():
        for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)", text):
            target = (page.parent / name).resolve() if name else page
            assert target.exists(), f"{page}: {name}"
            assert not anchor or anchor in anchors(target.read_text()), f"{page}: {anchor}"
