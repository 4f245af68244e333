"""How many cores to use."""

import os
import sys


def cores() -> int:
    """As many as the process may use, or as `OMP_NUM_THREADS` says."""
    if (asked := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
        return max(int(asked), 1)
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
