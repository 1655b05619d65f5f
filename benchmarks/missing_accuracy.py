"""How near fits with missing cells come to the complete data, and whether their `error` holds."""

import warnings
from itertools import product

import numpy as np
from pyppca import ppca

import eckart
from benchmarks.data import exact_eigenvalues
from eckart.arrays import Array

SHAPES = (20, 100), (30, 400), (50, 50), (100, 20), (100, 200), (200, 40), (500, 20)
NOISES, SHARES, SEEDS, K = (0.3, 1, 3, 10), (0.1, 0.4), range(5), 3


def tables(shape: tuple[int, int], noise: float, share: float, seed: int) -> tuple[Array, Array]:
    """Standard normal factors and loadings with normal noise: complete, and with cells missing."""
    rng, (n, p) = np.random.default_rng(seed), shape
    whole = rng.standard_normal((n, K)) @ rng.standard_normal((K, p)) + rng.normal(0, noise, shape)
    return whole, np.where(rng.random(shape) < share, np.nan, whole)


def by_pyppca(holed: Array) -> Array:
    np.random.seed(0)  # noqa: NPY002  # it draws its start from the global generator
    return ppca(holed, K, False)[3].var(axis=0, ddof=1)


def main() -> None:
    # How far each fit is from a much longer one, as a multiple of the error that it reports.
    multiples = []
    for noise, share in product(NOISES, SHARES):
        misses = []
        for shape, seed in product(SHAPES, SEEDS):
            whole, holed = tables(shape, noise, share, seed)
            model, exact = eckart.pca(holed, K, missing="fit"), exact_eigenvalues(whole, K)
            misses.append([model.eigenvalues / exact - 1, by_pyppca(holed) / exact - 1])
            if seed == 0:
                limit = eckart.pca(holed, K, missing="fit", tol=1e-11)
                moved = abs(model.eigenvalues / limit.eigenvalues - 1)
                multiples.append((moved / model.error).max())
        ours, theirs = np.sqrt(np.mean(np.square(misses), axis=(0, 2)))
        print(f"noise {noise:>3}, {share:.0%} missing: eckart {ours:.1%}, pyppca {theirs:.1%}")
    print(f"In {len(multiples)} fits, more steps moved an eigenvalue by at most ", end="")
    print(f"{max(multiples):.2f} of its reported error.")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main()
