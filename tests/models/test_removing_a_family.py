"""A family is one folder and one line of a table, and can be removed with them."""

import re
import shutil
from pathlib import Path

import pytest

import clipsay
from clipsay.models.settings import FAMILIES

PACKAGE = Path(clipsay.__file__).parent
STORED = Path(__file__).parents[1] / "stored" / "format-1" / "default"


@pytest.mark.parametrize("family", [name for name in FAMILIES if name != "vlm"])
def test_only_the_table_names_a_familys_modules(family):
    named = re.compile(rf"\bmodels(?:\.| import .*\b){family}\b")
    outside = (p for p in PACKAGE.rglob("*.py") if PACKAGE / "models" / family not in p.parents)
    naming = [path for path in outside if named.search(path.read_text(encoding="utf-8"))]
    assert naming == [PACKAGE / "models" / "settings.py"]


def test_what_needs_a_removed_family_gets_a_message(command, toy_dataset, tmp_path):
    copy = shutil.copytree(PACKAGE, tmp_path / "clipsay", ignore=shutil.ignore_patterns("grounded"))
    table = copy / "models" / "settings.py"
    table.write_text(re.sub(r' *"grounded": .*\n', "", table.read_text()))
    without = {"env": {"PYTHONPATH": str(tmp_path)}}
    train = "train", toy_dataset, "--output", tmp_path / "run"
    assert "no preset" in command(*train, "--text", toy_dataset, status=2, **without).stderr
    assert "thvc" in command(*train, "--preset", "grounded", status=2, **without).stderr
    done = command("caption", toy_dataset, "--model", STORED, status=1, **without)
    assert "'grounded' is none of" in done.stderr
