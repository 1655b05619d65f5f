"""The level of instructions that kernels are compiled for, and the shape of tile that suits it."""

import os
from contextlib import suppress

from llvmlite import binding as llvm

TRIPLE = llvm.get_process_triple()
_IS_X86 = TRIPLE.startswith("x86_64")
HAS_NEON = TRIPLE.startswith(("aarch64", "arm64"))

_AVX2 = "avx", "avx2", "fma"
_AVX512 = *_AVX2, "avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"
# Each level's name, LLVM's name for its processors, and the features that it needs. Best first.
_X86_LEVELS = {
    "avx512-vnni": ("x86-64-v4", (*_AVX512, "avx512vnni")),
    "avx512": ("x86-64-v4", _AVX512),
    "avx2-vnni": ("x86-64-v3", (*_AVX2, "avxvnni")),
    "avx2": ("x86-64-v3", _AVX2),
}
LEVELS = (_X86_LEVELS if _IS_X86 else {}) | {"generic": ("generic", ())}
# Those names imply features that a virtual machine may hide, and choices of tuning that suit
# neither whole 512-bit vectors nor VNNI.
_X86_ADJUSTMENTS = "-bmi,-bmi2,-lzcnt,-movbe,-prefer-256-bit,+fast-dpwssd"


def _features() -> str:
    """The processor's, unless the two variables that Numba reads name others."""
    if "NUMBA_CPU_FEATURES" in os.environ or os.environ.get("NUMBA_CPU_NAME") == "generic":
        return os.environ.get("NUMBA_CPU_FEATURES", "")
    with suppress(RuntimeError):
        return llvm.get_host_cpu_features().flatten()
    return ""


_PRESENT = {feature[1:] for feature in _features().split(",") if feature.startswith("+")}
LEVEL = next(name for name, (_, needed) in LEVELS.items() if _PRESENT.issuperset(needed))
HAS_AVX2, HAS_AVX512 = LEVEL.startswith("avx"), LEVEL.startswith("avx512")

CACHE_LINE = 64
# On Arm a vector spans two of the 32 registers, which gives it the shape of AVX2.
VECTOR_BYTES = 64 if HAS_AVX512 else 32
# A tile of sums takes three quarters of the registers, and leaves the rest to its factors.
TILE_ROWS = 8 if HAS_AVX512 else 4
TILE_VECTORS = 3
# Without VNNI a product in int16 needs a register of its own, which plain AVX2 would not have left.
INT16_TILE_VECTORS = 2 if LEVEL == "avx2" else TILE_VECTORS
# The eigensolver holds its matrix in square tiles of float64, one vector wide.
SIDE = VECTOR_BYTES // 8
# It finds this many eigenvalues at once, and then this many vectors, one in each lane.
VALUE_LANES, VECTOR_LANES = 4 * SIDE, 2 * SIDE


def target_of(level: str) -> tuple[str, str]:
    """The processor and the features to give LLVM."""
    name, needed = LEVELS[level]
    return name, ",".join(
        [*(f"+{feature}" for feature in needed), _X86_ADJUSTMENTS]
    ) if needed else ""


def target_machine() -> llvm.TargetMachine:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(TRIPLE)
    # LLVM's loader needs these kinds of relocation; Numba chooses the same.
    relocation = {"x86": "static", "ppc": "pic"}.get(target.name[:3], "default")
    return target.create_target_machine(*target_of(LEVEL), opt=3, reloc=relocation, jit=True)
