import pytest

from eckart.system import blas, memory, quotas


@pytest.fixture
def groups(tmp_path, monkeypatch):
    def make(memberships, files):
        for name, text in {"memberships": memberships, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text + "\n", encoding="utf-8")

    monkeypatch.setattr(quotas, "MEMBERSHIPS", tmp_path / "memberships")
    monkeypatch.setattr(quotas, "GROUPS", tmp_path)
    return make


@pytest.mark.parametrize(
    ("memberships", "files"),
    [
        ("0::/", {"cpu.max": "50000 100000", "memory.max": "1000"}),
        (
            "0::/job/step",
            {
                "job/cpu.max": "50000 100000",
                "job/step/cpu.max": "max 100000",
                "job/memory.max": "1000",
                "job/step/memory.max": "max",
            },
        ),
        (
            "4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc\n1:name=systemd:/\n0::/",
            {
                "cpu,cpuacct/cpu.cfs_quota_us": "50000",
                "cpu,cpuacct/cpu.cfs_period_us": "100000",
                "memory/memory.limit_in_bytes": "1000",
            },
        ),
    ],
    ids=["container", "scheduler", "version 1"],
)
def test_quotas_are_heeded(groups, memberships, files):
    groups(memberships, files)
    assert (quotas.core_quotas(), quotas.memory_quotas()) == ([0.5], [(1000, 0)])
    assert blas._cores.__wrapped__() == 1
    with pytest.raises(memory.TooLargeError, match=r"and 0\.0 GB is free"):
        memory.require_memory(10**9, "this", "use less")


def test_no_quota_and_no_cgroups(groups):
    assert quotas.core_quotas() == quotas.memory_quotas() == []
    groups("1:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"})
    assert quotas.core_quotas() == []


@pytest.mark.parametrize(
    ("memberships", "folder", "limit", "usage", "prefix"),
    [
        ("0::/", ".", "memory.max", "memory.current", ""),
        ("4:memory:/", "memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
    ],
)
def test_the_whole_group_counts_against_its_limit_but_cached_files_do_not(
    groups, memberships, folder, limit, usage, prefix
):
    statistics = f"anon 700\n{prefix}active_file 50\n{prefix}inactive_file 150"
    files = {limit: "1000", usage: "900", "memory.stat": statistics}
    groups(memberships, {f"{folder}/{name}": text for name, text in files.items()})
    assert memory.available_bytes() == 300
