"""Where compiled kernels are kept: with the installed package, or else in a cache."""

import hashlib
import os
import sys
import sysconfig
from contextlib import suppress
from functools import cache
from pathlib import Path

_SOURCES = Path(__file__).parent
INSTALLED = _SOURCES / "built"
_DIGEST_BYTES = hashlib.sha256().digest_size


def file_name(family: str, level: str) -> str:
    """A name that changes with all that the machine code depends on."""
    machine = os.uname().machine if hasattr(os, "uname") else sysconfig.get_platform()
    return f"{family}-{sys.platform}-{machine}-{level}-{_digest_of_sources(_SOURCES)}.kernel"


@cache
def _digest_of_sources(folder: Path) -> str:
    sources = sorted(source.read_bytes() for source in folder.rglob("*.py"))
    return hashlib.sha256(b"".join(sources)).hexdigest()[:16]


def sealed(name: str, code: bytes) -> bytes:
    """The code behind a digest, since damaged code would crash the process."""
    return hashlib.sha256(name.encode() + code).digest() + code


def unsealed(name: str, content: bytes) -> bytes | None:
    code = content[_DIGEST_BYTES:]
    return code if sealed(name, code) == content else None


def read_code(name: str, folders: list[Path] | None = None) -> bytes | None:
    for folder in folders or [INSTALLED, *cache_folders()]:
        with suppress(OSError):
            if code := unsealed(name, (folder / name).read_bytes()):
                return code
    return None


def cache_folders() -> list[Path]:
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(chosen, "eckart")]
    users = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    # A user without a home keeps the "~", and code must never be loaded from the working folder.
    return [_SOURCES / "__pycache__", *([Path(users, "eckart")] if os.path.isabs(users) else [])]


def write_cached(name: str, content: bytes) -> None:
    """Into the first folder that takes it, if any does."""
    for folder in cache_folders():
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            # A reader that meets a half-written file finds the digest wrong.
            (folder / name).write_bytes(content)
            return


def read_tally(name: str) -> int:
    """How much work earlier processes did without these kernels."""
    for folder in cache_folders():
        with suppress(OSError, ValueError):
            return int((folder / f"{name}.tally").read_bytes())
    return 0


def write_tally(name: str, work: int) -> None:
    write_cached(f"{name}.tally", b"%d" % work)
