"""The processor that kernels are compiled for, and the shape of tile that suits it."""

import os
from contextlib import suppress

from llvmlite import binding as llvm


def _host_features() -> str:
    with suppress(RuntimeError):
        return llvm.get_host_cpu_features().flatten()
    return ""


# Numba reads the same two variables.
NAME = os.environ.get("NUMBA_CPU_NAME") or llvm.get_host_cpu_name()
FEATURES = os.environ.get("NUMBA_CPU_FEATURES", "" if NAME == "generic" else _host_features())
TRIPLE = llvm.get_process_triple()
TARGET = TRIPLE, NAME, FEATURES, llvm.llvm_version_info

HAS_AVX2 = {"+avx2", "+fma"} <= set(FEATURES.split(","))
HAS_AVX512 = "+avx512bw" in FEATURES.split(",")
HAS_NEON = TRIPLE.startswith(("aarch64", "arm64"))

CACHE_LINE = 64
# On Arm a vector spans two of the 32 registers, which gives it the shape of AVX2.
VECTOR_BYTES = 64 if HAS_AVX512 else 32
# A tile of sums takes three quarters of the registers, and leaves the rest to its factors.
TILE_ROWS = 8 if HAS_AVX512 else 4
TILE_VECTORS = 3
# The eigensolver holds its matrix in square tiles of float64, one vector wide.
SIDE = VECTOR_BYTES // 8
# It finds this many eigenvalues at once, and then this many vectors, one in each lane.
VALUE_LANES, VECTOR_LANES = 4 * SIDE, 2 * SIDE


def target_machine() -> llvm.TargetMachine:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(TRIPLE)
    # LLVM's loader needs these kinds of relocation; Numba chooses the same.
    relocation = {"x86": "static", "ppc": "pic"}.get(target.name[:3], "default")
    return target.create_target_machine(NAME, FEATURES, opt=3, reloc=relocation, jit=True)
