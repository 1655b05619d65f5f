"""Data with a prescribed spectrum, and the exact PCA of stored values."""

from typing import NamedTuple

import numpy as np


def planted(n, p, deviations, seed=0):
    """Centred n x p data whose principal standard deviations are exactly `deviations`."""
    rng = np.random.default_rng(seed)
    scores = rng.standard_normal((n, len(deviations)))
    scores = np.linalg.qr(scores - scores.mean(axis=0))[0]
    axes = np.linalg.qr(rng.standard_normal((p, len(deviations))))[0]
    return (scores * np.asarray(deviations) * (n - 1) ** 0.5) @ axes.T


def graded(n, p, lowest=0.1, offset=0.0, seed=0):
    """Full-rank data with deviations from 1 down to `lowest`, and means near `offset`."""
    deviations = np.geomspace(1, lowest, min(n - 1, p))
    return planted(n, p, deviations, seed) + offset * np.linspace(1, 2, p)


class Exact(NamedTuple):
    eigenvalues: np.ndarray
    components: np.ndarray
    centred: np.ndarray


def exact(data, scale=False, center=True):
    """LAPACK's SVD of the data, centred twice so that no trace of a large mean is left."""
    rows = np.array(data.toarray() if hasattr(data, "toarray") else data, np.float64)
    if center:
        rows -= rows[0].copy()
        for _ in range(2):
            rows -= rows.mean(axis=0)
    if scale:
        norms = np.hypot.reduce(rows, axis=0) / (len(rows) - 1) ** 0.5
        rows /= np.where(norms > 0, norms, 1)
    _, singular, components = np.linalg.svd(rows, full_matrices=False)
    return Exact(singular**2 / (len(rows) - 1), components, rows)


def assert_fits(model, data, rtol=None):
    """The eigenvalues are within the default tolerance, and the components carry them."""
    truth = exact(data, model.scaled, model.centred)
    components = model.components.astype(np.float64)
    single = model.components.dtype == np.float32
    rtol = rtol or (1e-4 if single else 1e-8)
    wanted = truth.eigenvalues[: len(components)]
    null = (64 * np.finfo(model.components.dtype).eps) ** 2 * wanted[0]
    np.testing.assert_allclose(model.eigenvalues, wanted, rtol=rtol, atol=2 * null)
    overlaps = components @ components.T
    np.testing.assert_allclose(overlaps, np.eye(len(components)), atol=1e-5 if single else 1e-9)
    carried = np.square(truth.centred @ components.T).sum(axis=0) / (len(truth.centred) - 1)
    np.testing.assert_allclose(carried, wanted, rtol=2 * rtol, atol=2 * null)
    np.testing.assert_allclose(
        model.explained, wanted / truth.eigenvalues.sum(), rtol=2 * rtol, atol=2 * null / wanted[0]
    )
