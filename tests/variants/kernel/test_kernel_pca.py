import tracemalloc
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_iris, load_wine
from sklearn.metrics.pairwise import pairwise_kernels, rbf_kernel

import eckart


def blob(n=120, p=5, seed=0):
    return np.random.default_rng(seed).standard_normal((n, p)) * np.linspace(1.2, 0.5, p) + 0.3


def textbook(matrix, new, k):
    """Variances, shares and the new rows' scores, from a plain eigendecomposition."""
    means = matrix.mean(axis=0)
    centred = matrix - means - means[:, None] + means.mean()
    values, vectors = (part[..., ::-1][..., :k] for part in np.linalg.eigh(centred))
    vectors = vectors * np.sign(vectors[np.abs(vectors).argmax(axis=0), range(k)])
    new = new - means - new.mean(axis=1, keepdims=True) + means.mean()
    return values / (len(matrix) - 1), values / np.trace(centred), new @ vectors / np.sqrt(values)


def rings(n=400, noise=0.05):
    rng = np.random.default_rng(0)
    outer, angles = np.arange(n) % 2 == 0, rng.uniform(0, 2 * np.pi, n)
    clean = (0.3 + 0.7 * outer)[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
    return clean + noise * rng.standard_normal((n, 2)), outer


@pytest.mark.parametrize("n", [60, 700])
@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly", "sigmoid", "cosine", "laplacian"])
def test_each_kernel_against_the_textbook(kernel, n):
    data, new = blob(n), blob(20, seed=1)
    matrices = (pairwise_kernels(rows, data, kernel) for rows in (data, new))
    variances, shares, scores = textbook(*matrices, 3)
    model = eckart.kernel_pca(data, 3, kernel=kernel, gamma=None)
    assert_allclose(model.eigenvalues, variances, rtol=1e-10)
    # The sigmoid's negative eigenvalues make its trace less than the variance that is kept.
    assert_allclose(model.explained, shares / max(shares.sum(), 1), rtol=1e-10)
    assert_allclose(model.transform(new), scores, atol=1e-7)
    assert_allclose(model.transform(data).var(axis=0, ddof=1), variances)


@pytest.mark.parametrize("p", [2, 3, 4])
def test_callable_and_precomputed_kernels(p, tmp_path):
    data, new = blob(30, p), blob(5, p, seed=1)
    scores = eckart.kernel_pca(data, 2, kernel="poly", gamma=1, degree=2).transform(new)
    for function in (lambda x, y: (x @ y + 1) ** 2, lambda x, y: (x @ y.T + 1) ** 2):
        model = eckart.kernel_pca(data, 2, kernel=function)
        assert_allclose(model.transform(new), scores, atol=1e-10)
    with pytest.raises(ValueError, match="callable kernel cannot be saved"):
        model.save(tmp_path / "model.npz")
    eckart.kernel_pca(function(data, data), 2, kernel="precomputed").save(tmp_path / "model.npz")
    given = eckart.load(tmp_path / "model.npz")
    assert_allclose(given.transform(function(new, data)), scores, atol=1e-10)
    with pytest.raises(ValueError, match="no pre-images"):
        given.inverse_transform(scores)


def test_the_linear_kernel_is_plain_pca():
    data = blob() + 1e3
    model, plain = eckart.kernel_pca(data, 3, kernel="linear"), eckart.pca(data, 3)
    ours, theirs = model.transform(data), plain.transform(data)
    assert_allclose(model.eigenvalues, plain.eigenvalues)
    assert_allclose(np.abs(ours), np.abs(theirs), atol=1e-10)
    assert_allclose(model.inverse_transform(ours), plain.inverse_transform(theirs))


@pytest.mark.parametrize("kernel", ["rbf", "poly"])
@pytest.mark.parametrize("landmarks", [None, 30])
def test_in_a_tiny_unit_a_smooth_kernel_tends_to_plain_pca(kernel, landmarks):
    model = eckart.kernel_pca(blob() * 1e-8, 3, kernel=kernel, gamma=0.2, landmarks=landmarks)
    assert_allclose(model.explained, eckart.pca(blob(), 3).explained, rtol=1e-9)


@pytest.mark.parametrize("n", [60, 400])
def test_in_a_huge_unit_no_rows_are_alike_and_it_says_so(n, caplog):
    model = eckart.kernel_pca(blob(n) * 1e8, 3, gamma=0.2)
    assert_allclose(model.eigenvalues, 1 / (n - 1))
    assert 'gamma="scale"' in caplog.text


@pytest.mark.parametrize("landmarks", [None, 150])
def test_rings_that_no_line_can_part(landmarks):
    data, outer = rings()

    def parted(scores):
        return np.any(scores[outer].min(0) > scores[~outer].max(0)) or np.any(
            scores[outer].max(0) < scores[~outer].min(0)
        )

    assert parted(eckart.kernel_pca(data, 3, gamma=3, landmarks=landmarks).transform(data))
    assert not parted(eckart.pca(data).transform(data))


@pytest.mark.parametrize("kernel", ["rbf", "linear", "laplacian"])
def test_an_offset_of_1e8(kernel):
    data = blob() + 1e8
    far, near = (eckart.kernel_pca(rows, 3, kernel=kernel) for rows in (data, data - 1e8))
    assert_allclose(far.eigenvalues, near.eigenvalues, rtol=1e-12)
    scores = near.transform(data - 1e8)
    assert_allclose(far.transform(data), scores, atol=1e-10)
    assert_allclose(far.inverse_transform(scores) - 1e8, near.inverse_transform(scores), atol=1e-4)


@pytest.mark.parametrize("offset", [100, 1e8])
def test_a_polynomial_at_an_offset_against_exact_fractions(offset):
    data = blob(25, 4) + offset
    exact = np.vectorize(Fraction)(data)
    matrix = (exact @ exact.T / 4 + 1) ** 3
    means = matrix.sum(axis=0) / 25
    centred = (matrix - means - means[:, None] + means.sum() / 25).astype(float)
    variances, _, scores = textbook(centred, centred, 3)
    model = eckart.kernel_pca(data, 3, kernel="poly", gamma=None)
    assert_allclose(model.eigenvalues, variances, rtol=1e-10)
    assert_allclose(model.transform(data), scores, atol=1e-9 * np.abs(scores).max())


@pytest.mark.parametrize(("gamma", "route"), [(0.2, "in float32"), (1e-7, "Lanczos")])
def test_float32_is_used_only_where_it_resolves_every_eigenvalue(gamma, route):
    data = blob(1200).astype(np.float32)
    single, double = (
        eckart.kernel_pca(rows, 12, gamma=gamma) for rows in (data, data.astype(float))
    )
    assert single.solver.endswith(route)
    assert_allclose(single.eigenvalues, double.eigenvalues, rtol=1e-6)
    assert_allclose(single.transform(data), double.transform(data), atol=1e-4)


def test_clusters_that_lie_1e8_apart():
    first, second = blob(40), blob(50, seed=1) + 1e8
    matrix = np.zeros((90, 90))
    matrix[:40, :40], matrix[40:, 40:] = rbf_kernel(first), rbf_kernel(second - 1e8)
    model = eckart.kernel_pca(np.vstack([first, second]), 3, gamma=None)
    assert_allclose(model.eigenvalues, textbook(matrix, matrix, 3)[0], rtol=1e-7)


@pytest.mark.parametrize("kernel", ["rbf", "poly", "cosine", rbf_kernel])
def test_landmarks_come_near_the_exact_fit(kernel):
    data = blob(1000, 4)
    exact = eckart.kernel_pca(data, 3, kernel=kernel)
    near = eckart.kernel_pca(data, 3, kernel=kernel, landmarks=200)
    assert near.support.shape == (200, 4)
    assert_allclose(near.eigenvalues, exact.eigenvalues, rtol=2e-3)
    assert_allclose(near.explained, exact.explained, rtol=2e-3)
    scores = near.transform(data)
    assert_allclose(scores.var(axis=0, ddof=1), near.eigenvalues, rtol=1e-6)
    assert np.abs(np.corrcoef(scores.T, exact.transform(data).T).diagonal(3)).min() > 0.999


def test_preimages_denoise_a_curve():
    rng = np.random.default_rng(0)
    angles = rng.uniform(0, 2 * np.pi, 700)
    clean = np.column_stack([f(j * angles) / j for j in range(1, 7) for f in (np.sin, np.cos)])
    noisy = clean + 0.1 * rng.standard_normal(clean.shape)

    def left(model):
        return np.std(model.inverse_transform(model.transform(noisy[500:])) - clean[500:])

    assert left(eckart.kernel_pca(noisy[:500], 4, gamma=0.5)) < 0.08
    assert left(eckart.pca(noisy[:500], 4)) > 0.15


def test_shares_all_components_and_more_than_there_are():
    data = blob(600)
    every = eckart.kernel_pca(data, None, gamma=1)
    assert every.cumulative[-1] == pytest.approx(1)
    for share in (0.1, 0.5, 0.99):
        kept = len(eckart.kernel_pca(data, share, gamma=1).names)
        assert kept == np.searchsorted(every.cumulative, share) + 1
    for kernel, landmarks in (("linear", None), ("cosine", None), ("cosine", 20)):
        model = eckart.kernel_pca(data, 8, kernel=kernel, landmarks=landmarks)
        assert (model.eigenvalues > 0).tolist() == [True] * 5 + [False] * 3
        assert not model.transform(data)[:, 5:].any()


def test_an_exact_fit_beyond_memory_is_refused_naming_landmarks():
    with pytest.raises(ValueError, match="landmarks"):
        eckart.kernel_pca(blob(2_000_000, 1), 2)


def test_transform_takes_bounded_memory():
    model, new = eckart.kernel_pca(blob(1000, 2), 2), blob(40_000, 2)
    tracemalloc.start()
    model.transform(new)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 1000 * 40_000 / 10


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"kernel": "gauss"}, "choose from 'rbf'"),
        ({"gamma": -1}, "gamma cannot be"),
        ({"landmarks": 1}, "number from 2"),
        ({"landmarks": 5, "k": 6}, "5 landmarks"),
        ({"k": 121}, "120 rows"),
        ({"k": "kaiser"}, "count or a share"),
        ({"kernel": "precomputed"}, "square"),
        ({"kernel": "poly", "degree": 0.5, "coef0": -5}, "not finite"),
        ({"kernel": lambda x, y: x * y}, "one number for two rows"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        eckart.kernel_pca(blob(), **arguments)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_a_spread_whose_square_leaves_the_range_needs_scaling(unit):
    with pytest.raises(ValueError, match="scale=True"):
        eckart.kernel_pca(blob() * unit)
    scaled = eckart.kernel_pca(blob() * unit, scale=True)
    assert_allclose(scaled.eigenvalues, eckart.kernel_pca(blob(), scale=True).eigenvalues)


def test_a_precomputed_kernel_must_be_symmetric():
    with pytest.raises(ValueError, match="symmetric"):
        eckart.kernel_pca(blob(5, 5), kernel="precomputed")


@pytest.mark.parametrize("kernel", ["rbf", "laplacian"])
@pytest.mark.parametrize("gamma", [None, "scale"])
@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_gamma_follows_a_far_off_unit(kernel, gamma, unit, caplog):
    data = blob()
    std = data.std(axis=0, ddof=1)
    matrix = pairwise_kernels(
        data, metric=kernel, gamma=1 / sum(std**2 if kernel == "rbf" else std)
    )
    model = eckart.kernel_pca(data * unit, 3, kernel=kernel, gamma=gamma)
    assert_allclose(model.transform(data * unit), textbook(matrix, matrix, 3)[2], atol=1e-7)
    assert ("far off" in caplog.text) == (gamma is None)


def test_gamma_none_is_scikit_learns_in_ordinary_units_and_always_in_the_estimator():
    for unit in 0.1, 1, 20:
        assert eckart.kernel_pca(blob() * unit, 2, gamma=None).gamma == 0.2
    assert eckart.KernelPCA(2, kernel="rbf").fit(blob() * 1e6).gamma_ == 0.2


@pytest.mark.parametrize("unit", [0.05, 1, 30])
def test_the_default_gamma_suits_an_unscaled_table_in_any_unit(unit):
    data = load_wine().data[:, :12]
    matrix = rbf_kernel(data, gamma=1 / data.var(axis=0, ddof=1).sum())
    model = eckart.kernel_pca(data * unit)
    assert_allclose(model.transform(data * unit), textbook(matrix, matrix, 2)[2], atol=1e-9)
    assert model.cumulative[-1] > 0.5


def test_the_default_sigmoid_does_not_saturate_on_rows_far_from_zero():
    data = load_iris().data
    model = eckart.kernel_pca(data, kernel="sigmoid")
    assert model.gamma == pytest.approx(1 / np.square(data.mean(axis=0)).sum())
    assert model.eigenvalues[0] > 1e-3


@pytest.mark.parametrize("n", [50, 400])
@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly", "cosine", "laplacian"])
def test_weights_count_as_repeated_rows(kernel, n):
    data, counts = blob(n), np.random.default_rng(1).integers(0, 4, n)
    repeated, new = np.repeat(data, counts, axis=0), blob(9, seed=2)
    model = eckart.kernel_pca(data, 3, kernel=kernel, weights=counts)
    assert model.gamma == pytest.approx(eckart.kernel_pca(repeated, 1, kernel=kernel).gamma)
    options = {"metric": kernel, "filter_params": True, "gamma": model.gamma}
    matrices = (pairwise_kernels(rows, repeated, **options) for rows in (repeated, new))
    variances, shares, scores = textbook(*matrices, 3)
    assert_allclose(model.eigenvalues, variances, rtol=1e-10)
    assert_allclose(model.explained, shares, rtol=1e-10)
    assert_allclose(model.transform(new), scores, atol=1e-7)


@pytest.mark.parametrize("kernel", ["rbf", "poly"])
def test_weights_with_landmarks(kernel):
    data = blob(600, 3)
    weights = np.exp(data[:, 1])
    exact, near = (
        eckart.kernel_pca(data, 3, kernel=kernel, weights=weights, landmarks=count)
        for count in (None, 150)
    )
    assert_allclose(near.eigenvalues, exact.eigenvalues, rtol=2e-3)
    assert_allclose(near.explained, exact.explained, rtol=2e-3)
    assert_allclose(weights @ near.transform(data), 0, atol=1e-6)


@pytest.mark.parametrize("kernel", ["linear", "cosine", "precomputed"])
def test_a_fit_that_holds_no_rows_refuses_to_estimate_cells(kernel):
    data = rbf_kernel(blob(20)) if kernel == "precomputed" else blob(20)
    model = eckart.kernel_pca(data, kernel=kernel).with_missing("fit")
    assert np.isfinite(model.transform(data)).all()
    data[3, 1] = np.nan
    with pytest.raises(ValueError, match=r'holds no rows.*missing="drop"'):
        model.transform(data)
