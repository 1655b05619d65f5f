"""How much memory there is, and the refusal of jobs that need more."""

from eckart.system.quotas import memory_quotas

# Any machine has this much, so smaller jobs skip the time that asking takes.
ALWAYS_THERE = 2**28


class TooLargeError(MemoryError, ValueError):
    """A job that cannot fit in memory, refused before it starts."""


def available_bytes() -> int:
    """The memory that this process may still take, under a container's or a shell's limit too."""
    import psutil

    process = psutil.Process()
    used = process.memory_info()
    room = [psutil.virtual_memory().available]
    room += [quota - (in_use or used.rss) for quota, in_use in memory_quotas()]
    if hasattr(psutil, "RLIMIT_AS") and (limit := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
        room.append(limit - used.vms)
    return max(min(room), 0)


def fits(size: float) -> bool:
    return size <= ALWAYS_THERE or size <= available_bytes()


def require_memory(size: float, job: str, way_out: str) -> None:
    """Refuse a `job` that needs `size` bytes when there are fewer."""
    if not fits(size):
        raise TooLargeError(
            f"{job} needs about {size / 1e9:,.1f} GB of memory, "
            f"and {available_bytes() / 1e9:,.1f} GB is free: {way_out}"
        )
