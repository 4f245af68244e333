"""What a figure was measured on."""

import os
import platform
import re
from pathlib import Path


def cpu_name():
    path = Path("/proc/cpuinfo")
    info = path.read_text() if path.exists() else ""
    name = re.search(r"model name\s*: (.*)", info)
    features = [flag for flag in ("avx2", "vnni", "bf16") if flag in info]
    return ", ".join(
        [name[1] if name else platform.machine(), *features, f"{os.cpu_count()} cores"]
    )
