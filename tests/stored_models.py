"""Copies of what releases stored, ready to open."""

import shutil
from pathlib import Path

FORMAT_1 = Path(__file__).with_name("stored") / "format-1"


def grounded(folder):
    """A toy run of 0.1.0's default preset."""
    run = shutil.copytree(FORMAT_1 / "default", folder / "run")
    for path in run.glob("*.json"):
        path.write_text(path.read_text().replace("/BACKBONE", str(FORMAT_1 / "backbone")))
    return run
