import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import expected, reference_file

import eckart


def cloud(n, p, seed=0):
    """Three components in unit noise, and two further axes."""
    rng = np.random.default_rng(seed)
    axes = np.linalg.qr(rng.standard_normal((p, 5)))[0].T
    return rng.standard_normal((n, 3)) * [10, 7, 5] @ axes[:3] + rng.standard_normal((n, p)), axes


def sine(components, axes):
    return np.linalg.norm(axes - axes @ components.T @ components, 2)


@pytest.mark.parametrize("name", ["hbk", "octane"])
@pytest.mark.parametrize("k", [2, 0.85])
def test_the_published_outliers_exactly(name, k):
    answers = expected(name)
    data = pd.read_csv(reference_file(name))[answers["columns"]]
    for seed in range(4):
        shuffled = data.sample(frac=1, random_state=seed)
        flagged = shuffled.index[eckart.robust_pca(shuffled, k, seed=seed).outliers]
        assert sorted(flagged + 1) == answers["published"]["outliers_1based"]


def test_hbk_agrees_with_rrcov():
    theirs = expected("hbk")["robpca"]
    model = eckart.robust_pca(pd.read_csv(reference_file("hbk")), 2)
    assert_allclose(model.mean, theirs["center"], atol=1e-9)
    assert_allclose(model.orthogonal_distance, theirs["orthogonal_distance"], rtol=1e-6)


CONTAMINATIONS = {
    "shifted": lambda rows, axes: rows + 25 * axes[3],
    "one point": lambda rows, axes: 0 * rows + 30 * axes[3],
    "along a component": lambda rows, axes: 0.3 * rows + 90 * axes[2] + 30 * axes[3],
    "scattered": lambda rows, axes: 12 * np.random.default_rng(1).standard_normal(rows.shape),
    "two clusters": lambda rows, axes: rows + 30 * axes[3 + np.arange(len(rows)) % 2],
    "huge and near": lambda rows, axes: (rows + 25 * axes[3]) * 1e200 ** (rows[:, :1] > 1),
}


@pytest.mark.parametrize("shape", [(200, 10), (60, 300), (6000, 20)])
@pytest.mark.parametrize("kind", CONTAMINATIONS)
def test_three_rows_in_ten_do_not_move_it(shape, kind):
    data, axes = cloud(*shape)
    bad = int(0.3 * len(data))
    data[:bad] = CONTAMINATIONS[kind](data[:bad], axes)
    model, clean = eckart.robust_pca(data, 3), eckart.pca(data[bad:], 3)
    assert model.outliers[:bad].all()
    assert model.outliers[bad:].mean() < 0.06
    assert sine(model.components, clean.components) < 0.2
    assert_allclose(model.eigenvalues, clean.eigenvalues, rtol=0.15)
    plain = eckart.pca(data.clip(-1e9, 1e9), 3)
    assert sine(plain.components, clean.components) > 3 * sine(model.components, clean.components)


def test_a_cluster_in_a_quiet_direction_within_the_clouds_reach():
    data, axes = cloud(500, 20)
    data[:150] += 10 * axes[3]
    assert eckart.robust_pca(data, 3).outliers[:150].all()


@pytest.mark.parametrize(
    ("n", "p", "k"), [(3000, 12, 3), (300, 100, 0.85), (50, 800, 3), (50, 800, 0.85)]
)
def test_few_false_flags_on_clean_rows_old_and_new(n, p, k):
    data = cloud(n + 1000, p)[0]
    model = eckart.robust_pca(data[:n], k)
    assert model.outliers.mean() < 0.045
    assert model.check(data[n:]).outliers.mean() < 0.045
    assert_allclose(model.eigenvalues[:3], eckart.pca(data[:n], 3).eigenvalues, rtol=0.05)


def test_the_cutoffs_hold_their_confidence():
    model = eckart.robust_pca(cloud(20_000, 12)[0], 3, confidence=0.95)
    assert np.mean(model.score_distance > model.score_cutoff) == pytest.approx(0.05, abs=0.006)
    beyond = model.orthogonal_distance > model.orthogonal_cutoff
    assert beyond.mean() == pytest.approx(0.05, abs=0.006)


def test_full_coverage_is_plain_pca():
    data = cloud(80, 6)[0]
    data[:5] += 50
    model, plain = eckart.robust_pca(data, 3, coverage=1), eckart.pca(data, 3)
    for name in ("components", "eigenvalues", "explained", "mean"):
        assert_allclose(getattr(model, name), getattr(plain, name), atol=1e-12)


def test_the_distances_are_those_of_the_model():
    data = cloud(80, 6)[0]
    data[:5] += 50
    model = eckart.robust_pca(data, 2)
    scores = model.transform(data)
    assert_allclose(model.score_distance**2, scores**2 @ (1 / model.eigenvalues))
    residuals = data - model.inverse_transform(scores)
    assert_allclose(model.orthogonal_distance, np.linalg.norm(residuals, axis=1))
    assert_array_equal(model.check(data).outliers, model.outliers)
    assert model.check(data[0]).outliers
    assert type(model.truncate(1)) is eckart.Model


@pytest.mark.parametrize("offset", [0, 1e8])
@pytest.mark.parametrize("shape", [(100, 8), (40, 200)])
def test_rows_that_lie_exactly_in_a_subspace(shape, offset):
    rng = np.random.default_rng(0)
    data = rng.uniform(-1, 1, (shape[0], 2)) @ rng.standard_normal((2, shape[1])) + offset
    data[:8, 0] += 0.01
    assert np.flatnonzero(eckart.robust_pca(data, 2).outliers).tolist() == list(range(8))


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("k", [3, 0.85, None])
def test_discrete_and_constant_columns_make_no_outliers(scale, k):
    rng = np.random.default_rng(0)
    discrete = [rng.random(400) < 0.2, rng.random(400) < 0.4, rng.integers(1, 6, 400)]
    data = np.column_stack([cloud(400, 6)[0], *discrete, np.full(400, 7.3)])
    data[:60, :6] += 60
    model = eckart.robust_pca(data, k, scale=scale)
    assert model.outliers[:60].all()
    assert model.outliers[60:].mean() < 0.05


def test_a_sentinel_in_a_constant_column_is_an_outlier():
    data = np.column_stack([cloud(200, 6)[0], np.repeat([-999, 0], [50, 150])])
    assert eckart.robust_pca(data, 3).outliers[:50].all()


def test_a_majority_of_equal_rows():
    data = np.vstack([np.ones((40, 5)), cloud(10, 5)[0]])
    model = eckart.robust_pca(data, 2)
    assert model.outliers.tolist() == [False] * 40 + [True] * 10
    assert not model.eigenvalues.any()


@pytest.mark.parametrize("shape", [(2, 5), (3, 5), (5, 40), (8, 5), (30, 1)])
@pytest.mark.parametrize("k", [1, 0.85, None])
def test_tiny_tables(shape, k):
    model = eckart.robust_pca(np.random.default_rng(0).standard_normal(shape), k)
    assert np.isfinite([model.score_distance, model.orthogonal_distance]).all()
    assert model.outliers.mean() <= 0.25


def test_missing_cells_and_the_summarys_names():
    data, axes = cloud(150, 10)
    data[:30] += 30 * axes[3]
    data[np.random.default_rng(1).random(data.shape) < 0.05] = np.nan
    frame = pd.DataFrame(data, [f"batch {i}" for i in range(150)])
    model = eckart.robust_pca(frame, 3, missing="fit")
    assert model.outliers[:30].all()
    assert sine(model.components, axes[:3]) < 0.1
    assert f"batch {model.orthogonal_distance.argmax()} " in str(model)
    dropped = eckart.robust_pca(frame, 3, missing="drop")
    assert_array_equal(np.isnan(dropped.score_distance), np.isnan(data).any(axis=1))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({"coverage": 0.4}, "0.5 to 1"), ({"confidence": 99}, "share"), ({"k": 7}, "at most 6")],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        eckart.robust_pca(cloud(30, 6)[0], **arguments)


def test_a_summary_has_no_rows_to_judge():
    with pytest.raises(ValueError, match="needs the rows"):
        eckart.robust_pca(eckart.moments(cloud(30, 6)[0]))
