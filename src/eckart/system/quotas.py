"""The limits that a container, a service manager or a batch scheduler sets through cgroups."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

MEMBERSHIPS = Path("/proc/self/cgroup")
GROUPS = Path("/sys/fs/cgroup")


def core_quotas() -> list[float]:
    """Each quota of processor time that holds for this process, in cores."""
    found = _limits("cpu", ["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"])
    return [quota / period for _, (quota, period) in found]


def memory_quotas() -> list[tuple[int, int]]:
    """Each limit on memory that holds for this process, and the bytes of it that are in use.

    All the processes of a group share its limit.
    """
    found = _limits("memory", ["memory.max"], ["memory.limit_in_bytes"])
    return [(size, _memory_in_use(folder)) for folder, (size,) in found]


def _memory_in_use(folder: Path) -> int:
    """Less the cache of files, which the system gives back on demand. Zero if it is not known."""
    for name, prefix in ("memory.current", b""), ("memory.usage_in_bytes", b"total_"):
        with suppress(OSError, ValueError):
            words = (folder / "memory.stat").read_bytes().split()
            sizes = dict(zip(words[::2], map(int, words[1::2]), strict=True))
            cached = sum(sizes.get(prefix + key, 0) for key in (b"active_file", b"inactive_file"))
            return int((folder / name).read_bytes()) - cached
    return 0


def _limits(
    controller: str, version_2: list[str], version_1: list[str]
) -> Iterator[tuple[Path, list[int]]]:
    """Each group's folder, and the numbers in those files. One with no limit says "max" or -1."""
    for controllers, folder in _groups():
        if not controllers or controller in controllers.split(","):
            with suppress(OSError, ValueError):
                files = (folder / name for name in (version_1 if controllers else version_2))
                numbers = [int(word) for file in files for word in file.read_bytes().split()]
                if min(numbers) > 0:
                    yield folder, numbers


def _groups() -> Iterator[tuple[str, Path]]:
    """The process's groups and all that enclose them, with the controllers of version 1."""
    with suppress(OSError, ValueError):
        for line in MEMBERSHIPS.read_text(encoding="utf-8").splitlines():
            _, controllers, path = line.split(":", 2)
            own = PurePosixPath(path.lstrip("/"))
            yield from ((controllers, GROUPS / controllers / at) for at in (own, *own.parents))
