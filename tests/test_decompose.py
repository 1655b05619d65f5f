"""The options of `pca`, data that is hard on arithmetic, and what is refused."""

import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg, sparse
from truth import assert_fits, exact, graded, planted

import eckart

RNG = np.random.default_rng(0)
SHAPES = [(300, 12), (25, 90), (700, 620)]

HARD = {
    "offset, float64": lambda: (graded(2000, 15, offset=1e9), None),
    "offset, float32": lambda: (graded(5000, 15, offset=2e3).astype("f4"), 6),
    "offset, wide": lambda: (graded(40, 500, offset=1e8), 10),
    "offset, integers": lambda: (RNG.integers(0, 900, (800, 4)).cumsum(axis=1) + 10**13, None),
    "flat spectrum": lambda: (RNG.standard_normal((900, 800)), 7),
    "giant over a flat tail": lambda: (
        RNG.standard_normal((700, 600)) + planted(700, 600, [1e5]),
        5,
    ),
    "graded, tall": lambda: (graded(1000, 10, 1e-6), None),
    "graded, wide": lambda: (graded(20, 300, 1e-6), None),
    "graded, truncated": lambda: (planted(700, 600, np.geomspace(1, 1e-7, 18)), 15),
    "graded, float32": lambda: (graded(3000, 10, 1e-3).astype("f4"), None),
    "repeated pairs": lambda: (linalg.circulant(RNG.standard_normal(500)), 9),
    "more components than rank": lambda: (planted(700, 600, [3, 2, 1]), 10),
    "duplicate columns": lambda: (np.tile(graded(200, 4, offset=3), 3), None),
    "one column": lambda: (graded(30, 1, offset=5), None),
    "two rows": lambda: (graded(2, 40, offset=5), None),
    "full range of int32": lambda: (RNG.integers(-(2**31), 2**31, (300, 5), "i4"), None),
    "bytes": lambda: (RNG.integers(0, 256, (6000, 70), "u1"), 5),
    "wide bytes": lambda: (RNG.integers(-128, 128, (120, 6000), "i1"), None),
    "wide flags": lambda: (RNG.random((300, 9000)) < 0.4, 3),
    "flags": lambda: (RNG.random((400, 9)) < 0.1, None),
    "float16": lambda: ((50 * graded(900, 6, offset=4)).astype("f2"), 3),
    "reversed view": lambda: (graded(500, 30, offset=1)[::-2, ::-3], 4),
    "byte-swapped": lambda: (graded(500, 12, offset=1).astype(">f8"), 4),
    "column-major, square": lambda: (np.asfortranarray(graded(1100, 700, 1e-30, offset=1)), 3),
    "column-major, wide": lambda: (np.asfortranarray(graded(70, 900, offset=1)), 3),
    "column-major": lambda: (np.asfortranarray(graded(9000, 40, offset=1)), 4),
}


@pytest.mark.parametrize("name", HARD)
def test_hard_data_meets_the_tolerance_and_is_left_unchanged(name):
    data, k = HARD[name]()
    data.flags.writeable = False
    model = eckart.pca(data, k)
    assert_fits(model, data)
    truth = exact(data)
    scores = truth.centred @ model.components.T.astype(float)
    blur = 100 * np.finfo(model.components.dtype).eps * np.abs(data.astype(float)).max()
    assert_allclose(model.transform(data), scores, atol=blur)


@pytest.mark.parametrize("seed", range(8))
def test_columns_in_very_different_units_keep_every_eigenvalue(seed):
    # With orthogonal columns the answer is known, where LAPACK's own SVD cannot be the judge.
    deviations = 10.0 ** np.array([2, -5, 6, 0, -3, 4])
    columns = np.linalg.qr(planted(400, 6, np.ones(6), seed))[0] * 399**0.5
    for tol, promised in (None, 1e-8), (1e-10, 1e-10):
        model = eckart.pca(columns * deviations, tol=tol)
        assert_allclose(model.eigenvalues, np.sort(deviations)[::-1] ** 2, rtol=promised)
    assert model.error.max() < 1e-8


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    ("dtype", "unit"), [("f8", 1e-180), ("f8", 1e180), ("f4", 1e-26), ("f4", 1e22)]
)
def test_extreme_magnitudes(shape, dtype, unit):
    data = graded(*shape, 0.01, offset=1)
    plain, model = eckart.pca(data, 3), eckart.pca((data * unit).astype(dtype), 3)
    assert_allclose(model.deviations / unit, plain.deviations, rtol=1e-4)
    assert_allclose(model.explained, plain.explained, rtol=1e-4)
    assert_allclose(model.components, plain.components, atol=1e-2)


@pytest.mark.parametrize("scale", [False, True])
def test_dead_columns_of_embeddings(scale):
    data = graded(12_000, 256, 0.3)
    data[:, :3] *= [1e-20, 1e-32, 1e-36]
    assert_fits(eckart.pca(data.astype("f4"), 4, scale=scale), data.astype("f4"))


def test_tiny_values_that_sum_to_zero_are_not_taken_for_constants():
    axes = np.diag([3.0, 2.0, 1.0])
    data = np.vstack([axes, -axes]) * [1, 1e-170, 1]
    assert_allclose(eckart.pca(data, scale=True).eigenvalues, 1)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("center", [False, True])
def test_weights_are_repeated_rows(shape, scale, center):
    data, weights = graded(*shape, 0.01, offset=2), RNG.integers(0, 4, shape[0])
    repeated = np.repeat(data, weights, axis=0)
    data[weights == 0] = np.nan
    assert_fits(eckart.pca(data, 3, weights=weights, scale=scale, center=center), repeated)


@pytest.mark.parametrize("shape", SHAPES)
def test_scaling_leaves_constant_columns_at_zero_and_names_them(shape):
    data = graded(*shape, offset=1) * 10.0 ** RNG.integers(-9, 9, shape[1])
    data[:, [1, 4]] = 0.1, 3e9
    model = eckart.pca(data, 3, scale=True)
    assert_fits(model, data)
    assert_allclose(model.components[:, [1, 4]], 0, atol=1e-4)
    assert_array_equal(model.scale[[1, 4]], 1)
    assert "without effect: 'V2', 'V5'" in str(model)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("k", [2, 0.9, None])
def test_constant_data_explains_nothing(shape, k):
    data = np.full(shape, 0.3)
    model = eckart.pca(data, k, whiten=True)
    for array in model.eigenvalues, model.explained, model.error, model.transform(data):
        assert_array_equal(array, 0)
    assert_allclose(model.components @ model.components.T, np.eye(len(model.error)), atol=1e-9)


def test_whitening_gives_unit_variance_and_zero_for_null_directions():
    data = np.tile(graded(300, 4, 1e-6), 2)
    model = eckart.pca(data, whiten=True)
    scores = model.transform(data)
    assert_allclose(scores.var(axis=0, ddof=1), [1] * 4 + [0] * 4, atol=1e-7)
    assert_array_equal(model.error[4:], 0)
    assert_allclose(model.inverse_transform(scores), data, atol=1e-13)


def test_signs_follow_the_rule_and_not_the_row_order():
    data = graded(200, 6)
    components = eckart.pca(data).components
    assert_array_equal(components.max(axis=1), np.abs(components).max(axis=1))
    assert (eckart.pca(data, sign="sum").components.sum(axis=1) > 0).all()
    for rule in "max", "sum":
        for _ in range(10):
            tied = eckart.pca(RNG.permutation(data[:, :2]), scale=True, sign=rule).components
            assert_allclose(tied[:, 0], 0.5**0.5)


@pytest.mark.parametrize(
    ("share", "count"), [(0.49, 1), (0.5, 1), (0.75, 2), (0.7501, 3), (1 - 1e-15, 4)]
)
def test_a_share_keeps_the_fewest_components_that_reach_it(share, count):
    for seed in range(5):
        data = planted(50, 9, np.sqrt([8, 4, 3, 1]), seed)
        assert len(eckart.pca(data, share).error) == count
        assert len(eckart.pca(data).truncate(share).error) == count


@pytest.mark.parametrize(
    "rule", ["kaiser", "parallel", "broken-stick", "mle", "gavish-donoho", "cv"]
)
@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_every_rule_finds_a_planted_rank_in_any_unit(rule, unit):
    data = planted(600, 24, [9, 8, 7]) + np.random.default_rng(1).standard_normal((600, 24))
    assert len(eckart.pca(data * unit, rule).error) == 3


@pytest.mark.parametrize(
    "rule", ["kaiser", "parallel", "broken-stick", "mle", "gavish-donoho", "cv"]
)
@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("constants", [1, 40, 700])
def test_constant_columns_sway_no_rule(rule, scale, constants):
    data = planted(600, 24, [9, 8, 7]) + np.random.default_rng(1).standard_normal((600, 24))
    padded = np.hstack([data, np.full((600, constants), 7.0)])
    # Scaling makes the noise unequal, which the rules for white noise take for more signal.
    expected = eckart.pca(data, rule, scale=True).k if scale else 3
    assert eckart.pca(padded, rule, scale=scale).k == expected
    assert eckart.analyze(padded, 2, scale=scale).suggested_k[rule] == expected


def test_the_broken_stick_finds_a_planted_rank_in_wide_data():
    data = planted(40, 2000, [40, 35, 30]) + np.random.default_rng(1).standard_normal((40, 2000))
    assert eckart.pca(data, "broken-stick").k == 3


def test_dropping_incomplete_rows():
    data = graded(60, 5)
    masked = np.ma.masked_array(data, RNG.random(data.shape) < 0.05)
    complete = ~masked.mask.any(axis=1)
    model = eckart.pca(masked, 2, missing="drop")
    assert_fits(model, data[complete])
    assert model.n_rows == complete.sum()
    assert_array_equal(np.isnan(model.transform(masked)).all(axis=1), ~complete)


def spoiled(value):
    data = graded(9, 4)
    data[6, 2] = value
    return data


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (spoiled(np.nan), {}, 'column 2 has a missing.*row index 6.*"drop".*"fit"'),
        (sparse.csr_array(spoiled(np.nan)), {}, "column 2 has a missing.*row index 6"),
        (spoiled(-np.inf), {"missing": "drop"}, "column 2 has an infinity at row index 6"),
        (np.full((3, 2), np.nan), {"missing": "drop"}, "none that is complete"),
        ([[1, "a"], [2, "b"]], {}, "column 1 holds the text 'a'"),
        ([[1, 2], [3]], {}, "differ in length"),
        (np.empty((0, 3)), {}, "empty"),
        (np.empty((3, 0)), {}, "empty"),
        (np.ones(4), {}, "2-D"),
        (np.ones((1, 4)), {}, "ddof=0"),
        (np.ones((3, 2)) * 1j, {}, "Complex"),
        (np.ones((3, 2), "datetime64[s]"), {}, "not numbers"),
        ({"a": [1, 2], "b": [3, 5]}, {}, "a dict is not a table"),
        (2, {"k": spoiled(0)}, "cannot be a table"),
        (spoiled(0), {"k": 5}, "at most 4"),
        *((spoiled(0), {"k": k}, "cannot be") for k in (0, -1, 1.0, 2.5, np.nan, True, "most")),
        (spoiled(0), {"weights": np.full(9, 0.1)}, "ddof=0"),
        (spoiled(0), {"weights": -np.ones(9)}, "not negative"),
        (spoiled(0), {"weights": np.ones(8)}, "8 weights for 9 rows"),
        (spoiled(0), {"sign": "first"}, "'max', 'sum'"),
        (spoiled(0), {"missing": "mean"}, "'refuse', 'drop', 'fit'"),
        (spoiled(0), {"tol": -1}, "tol cannot be"),
    ],
)
def test_refusals_say_where_and_what_to_do(data, options, message):
    with pytest.raises(ValueError, match=message):
        eckart.pca(data, **options)


def test_a_job_beyond_memory_is_refused_with_its_size():
    huge = sparse.eye_array(10**6, format="csr")
    with pytest.raises(ValueError, match=r"needs about [\d,.]+ GB.*fewer components"):
        eckart.pca(huge)
    with pytest.raises(MemoryError, match="read only once"):
        eckart.pca(iter([huge]), 5)


@pytest.mark.parametrize("dtype", ["f8", "f4", "i2"])
@pytest.mark.parametrize("options", [{}, {"scale": True}, {"tol": 0}, {"missing": "drop"}])
def test_tall_data_takes_under_a_tenth_more_memory(dtype, options):
    data = np.tile(
        (1e3 * graded(1000, 40, 1e-3)).astype(dtype), (2400 // np.dtype(dtype).itemsize * 2, 1)
    )
    eckart.pca(data[:50_000], 5, **options)  # compiles
    tracemalloc.start()
    try:
        eckart.pca(data, 5, **options)
        assert tracemalloc.get_traced_memory()[1] < data.nbytes / 10
    finally:
        tracemalloc.stop()


def test_fits_repeat_exactly_from_several_threads():
    data = graded(6000, 80).astype("f4")
    with ThreadPoolExecutor(4) as pool:
        models = list(pool.map(lambda _: eckart.pca(data, 5), range(8)))
    for model in models:
        assert_array_equal(model.components, models[0].components)


def test_a_small_fit_loads_nothing_heavy():
    program = "import sys, eckart; print(eckart.pca([[1, 2], [3, 5], [4, 4]])); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    )
    assert not {"scipy", "sklearn", "numba", "pandas", "polars", "matplotlib"} & set(
        loaded.stdout.split()
    )
