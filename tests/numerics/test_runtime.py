import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from eckart.numerics.kernels import runtime
from eckart.numerics.kernels.processor import HAS_AVX2

UNFOLD = """
import sys
import numpy as np
from eckart.numerics.kernels.runtime import run_kernel
gram = np.empty((2, 2))
run_kernel("gram.unfold", np.array([[[1.0, 9.0], [2.0, 3.0]]]), gram)
assert gram.tolist() == [[1, 2], [2, 3]]
print("numba" in sys.modules)
"""


def python(*arguments, **variables):
    done = subprocess.run(
        [sys.executable, *arguments], env=os.environ | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def test_numba_starts_only_when_the_cache_is_empty_or_damaged(tmp_path):
    assert python("-c", UNFOLD, NUMBA_CACHE_DIR=str(tmp_path)) == "True"
    assert python("-c", UNFOLD, NUMBA_CACHE_DIR=str(tmp_path)) == "False"
    (cached,) = tmp_path.rglob("*.kernel")
    cached.write_bytes(cached.read_bytes()[:-100])
    assert python("-c", UNFOLD, NUMBA_CACHE_DIR=str(tmp_path)) == "True"


def test_compiles_with_nowhere_to_write_and_with_numba_set_up_for_debugging(tmp_path):
    (tmp_path / "file").touch()
    debugging = {"NUMBA_DISABLE_JIT": "1", "NUMBA_BOUNDSCHECK": "1"}
    assert python("-c", UNFOLD, NUMBA_CACHE_DIR=str(tmp_path / "file"), **debugging) == "True"


def test_a_change_in_any_kernel_source_renews_the_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(runtime, "_SOURCES", tmp_path)
    (tmp_path / "helpers.py").write_text("a = 1", encoding="utf-8")
    before = runtime._fingerprint(("int",))
    (tmp_path / "helpers.py").write_text("a = 2", encoding="utf-8")
    assert runtime._fingerprint(("int",)) != before


def test_a_small_job_loads_no_compiler():
    script = """
import sys
import numpy as np
from eckart.numerics.gram import cross_products
cross_products(np.ones((2000, 64)), np.zeros(64), "float64")
print({"numba", "llvmlite", "scipy"} & set(sys.modules))
"""
    assert python("-c", script) == "set()"


def test_aligned_zeros():
    for size in range(1, 20):
        array = runtime.aligned_zeros((size, 3), np.float32)
        assert array.ctypes.data % 64 == 0
        assert np.array_equal(array, np.zeros((size, 3)))


@pytest.mark.skipif(not HAS_AVX2, reason="this processor cannot run AVX2")
def test_kernels_compiled_for_avx2():
    here = Path(__file__).parent
    python(
        *("-m", "pytest", "-p", "no:cacheprovider"),
        *(str(here / "test_gram.py"), str(here / "test_sparse_products.py")),
        *("-k", "(ragged and by_kernel) or random_shapes or limits or (with_vectors and kernel)"),
        NUMBA_CPU_NAME="haswell",
        NUMBA_CPU_FEATURES="+avx,+avx2,+fma",
    )
