"""A container's quota, from control groups laid out as the kernel's manual shows them."""

import sys

import pytest

from clipsay import cores as module

V1 = "4:memory:/x\n3:cpu,cpuacct:/docker/abc\n0::/\n"


@pytest.mark.skipif(sys.platform != "linux", reason="control groups are Linux's")
@pytest.mark.parametrize(
    ("memberships", "files", "expected"),
    [
        ("0::/\n", {"cpu.max": "200000 100000\n"}, 2),
        ("0::/\n", {"cpu.max": "50000 100000\n"}, 1),
        ("0::/\n", {"cpu.max": "250000 100000\n"}, 3),
        ("0::/\n", {"cpu.max": "max 100000\n"}, 8),
        ("0::/\n", {"cpu.max": "6400000 100000\n"}, 8),
        ("0::/a/b\n", {"a/cpu.max": "400000 100000\n", "a/b/cpu.max": "max 100000\n"}, 4),
        (V1, {"cpu/cpu.cfs_quota_us": "300000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 3),
        (V1, {"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 8),
        (V1, {}, 8),
    ],
)
def test_the_quota_bounds_the_cores(tmp_path, monkeypatch, memberships, files, expected):
    for name, text in {"memberships": memberships, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(module, "_MEMBERSHIPS", tmp_path / "memberships")
    monkeypatch.setattr(module, "_CGROUPS", tmp_path)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(8))
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert module.cores() == expected
    monkeypatch.setenv("OMP_NUM_THREADS", "5")
    assert module.cores() == 5


def test_omp_num_threads_may_list_each_level_of_nesting(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "97,2")
    assert module.cores() == 97
