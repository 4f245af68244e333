"""How many cores to use."""

import math
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

_MEMBERSHIPS, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def cores() -> int:
    """As many as `OMP_NUM_THREADS` says, or else as the process's affinity and quota allow."""
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()  # It may be a list.
    if asked.isdecimal():
        return max(int(asked), 1)
    if sys.platform != "linux":
        return os.cpu_count() or 1
    return min([len(os.sched_getaffinity(0)), *_quotas()])


def _quotas() -> Iterator[int]:
    """In cores, as `docker run --cpus` sets them. One on any control group above ours counts."""
    with suppress(OSError):
        for line in _MEMBERSHIPS.read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            if not controllers:
                root, files = _CGROUPS, ["cpu.max"]
            elif "cpu" in controllers.split(","):  # cgroup v1
                root, files = _CGROUPS / "cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
            else:
                continue
            group = PurePosixPath(name.lstrip("/"))
            for folder in (root / each for each in (group, *group.parents)):
                with suppress(OSError):  # A container sees its own group as the root.
                    quota, period = " ".join((folder / file).read_text() for file in files).split()
                    if quota.isdecimal():  # Not "max" or "-1".
                        yield math.ceil(int(quota) / int(period))
