"""Run the tests that come with scikit-learn on eckart's classes of the same names.

    python -m benchmarks.scikit_learn_tests [pytest's options]

docs/methods/from-scikit-learn.md gives the reason for each test that fails.
"""

import os
import sys
from pathlib import Path

import pytest

FILES = {"PCA": "test_pca.py", "KernelPCA": "test_kernel_pca.py", "SparsePCA": "test_sparse_pca.py"}


def main() -> int:
    # Without this, set before SciPy is imported, the tests of the array API are skipped.
    os.environ["SCIPY_ARRAY_API"] = "1"
    from sklearn import decomposition

    import eckart

    for name in FILES:
        setattr(decomposition, name, getattr(eckart, name))
    folder = Path(decomposition.__file__).parent / "tests"
    paths = [str(folder / file) for file in FILES.values()]
    return pytest.main([*paths, "-q", "-c", os.devnull, "-p", "no:cacheprovider", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
