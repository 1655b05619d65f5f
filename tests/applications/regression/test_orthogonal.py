import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import least_squares

import eckart


def noisy(n=200, p=3, d=1, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((n, p)) * 3 + 5
    y = x @ rng.standard_normal((p, d)) + 2
    return x + 0.3 * rng.standard_normal(x.shape), y + 0.3 * rng.standard_normal(y.shape)


def test_pearsons_line_of_1901():
    x = [0, 0.9, 1.8, 2.6, 3.3, 4.4, 5.2, 6.1, 6.5, 7.4]
    y = [5.9, 5.4, 4.4, 4.6, 3.5, 3.7, 2.8, 2.8, 2.4, 1.5]
    line = eckart.total_least_squares(x, y)
    assert_allclose([*line.coef, line.intercept], [-0.546, 5.784], atol=5e-4)
    across = np.abs(line.predict(x) - y) / np.hypot(1, *line.coef)
    assert_allclose(line.distance(x, y), across)
    assert line.rms_distance == pytest.approx(np.sqrt(np.mean(across**2)))


@pytest.mark.parametrize("ratio", [1, 0.2, 30])
def test_demings_closed_form(ratio):
    x, y = (column[:, 0] for column in noisy(p=1))
    (xx, xy), (_, yy) = np.cov(x, y)
    lead = yy - ratio**2 * xx
    slope = (lead + np.hypot(lead, 2 * ratio * xy)) / (2 * xy)
    line = eckart.total_least_squares(x, y, noise=[2, 2 * ratio])
    assert_allclose([*line.coef, line.intercept], [slope, y.mean() - slope * x.mean()])
    assert_allclose(line.components[0, 1] / line.components[0, 0], slope)


@pytest.mark.parametrize("d", [1, 2])
def test_it_agrees_with_minimising_the_distances_directly(d):
    x, y = noisy(d=d)

    def distances(unknowns):
        coef, intercept = unknowns[:-d].reshape(3, d), unknowns[-d:]
        root = np.linalg.cholesky(np.eye(d) + coef.T @ coef)
        return np.linalg.solve(root, (y - x @ coef - intercept).T).ravel()

    best = least_squares(distances, np.zeros(4 * d), xtol=1e-14, ftol=1e-14, gtol=1e-14).x
    fit = eckart.total_least_squares(x, y)
    assert_allclose(np.r_[fit.coef.ravel(), fit.intercept], best, atol=1e-6)
    nearest = fit.nearest(pd.DataFrame(x), pd.DataFrame(y))
    assert_allclose(fit.predict(nearest[:, :3]), nearest[:, 3:])


@pytest.mark.parametrize(("slope", "offset"), [(0, 0), (-2, 1e9), (1e9, 0), (1e-9, 0)])
def test_exact_lines_come_back_at_any_slope(slope, offset):
    x = np.arange(20.0)
    assert_allclose(eckart.total_least_squares(x + offset, slope * x).coef, [slope], atol=1e-20)
    assert_allclose(eckart.total_least_squares([0, 1], [0, slope]).coef, [slope], atol=1e-20)


def test_columns_of_very_different_sizes_are_fitted():
    x = np.random.default_rng(0).standard_normal((100, 2)) * [1e6, 1e-2]
    assert_allclose(eckart.total_least_squares(x, x @ [3e-6, 50]).coef, [3e-6, 50], rtol=1e-6)


def test_a_line_in_space_and_a_vertical_plane_need_no_y():
    rng, direction = np.random.default_rng(0), np.array([1, 2, 2]) / 3
    points = np.outer(rng.normal(0, 10, 300), direction) + rng.normal(7, 0.01, (300, 3))
    line = eckart.total_least_squares(points, k=1)
    assert_allclose(line.components[0], direction, atol=1e-3)
    assert_allclose(
        np.linalg.norm((points - line.mean) @ line.normals.T, axis=1), line.distance(points)
    )
    wall = eckart.total_least_squares(rng.random((50, 3)) * [0, 1, 1])
    assert_allclose(wall.normals, [[1, 0, 0]], atol=1e-12)
    assert "plane" in str(wall)
    with pytest.raises(ValueError, match="no coefficients"):
        _ = wall.coef


def test_the_origin_weights_and_gaps():
    x, y = noisy(40, p=1)
    normal = np.linalg.svd(np.hstack([x, y]))[2][-1]
    through = eckart.total_least_squares(x, y, center=False)
    assert_allclose([through.coef.item(), through.intercept.item()], [-normal[0] / normal[1], 0])
    counts = np.arange(40) % 3
    repeated = eckart.total_least_squares(x.repeat(counts, axis=0), y.repeat(counts, axis=0))
    y[0] = np.nan
    counts[0] = 5
    assert_allclose(
        eckart.total_least_squares(x, y, weights=counts, missing="drop").coef, repeated.coef
    )
    with pytest.raises(ValueError, match="column 'y' has a missing") as refusal:
        eckart.total_least_squares(x, y)
    assert '"fit"' not in str(refusal.value)


def test_frames_are_matched_by_name_after_saving(tmp_path):
    x, y = noisy()
    frame, response = pd.DataFrame(x, columns=list("abc")), pd.Series(y[:, 0], name="load")
    eckart.total_least_squares(frame, response).save(tmp_path / "fit.npz")
    fit = eckart.load(tmp_path / "fit.npz")
    assert_allclose(fit.predict(frame.iloc[:, ::-1]), x @ fit.coef + fit.intercept)
    assert_allclose(fit.predict(x[0]), fit.predict(x[:1]))
    assert_allclose(fit.distance(frame.iloc[:, ::-1], response), fit.distance(x, y))
    assert "load" in str(fit)


ANGLES = np.arange(12) * np.pi / 6
X, Y = noisy()


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        ([3, 3, 3, 3], [1, 2, 3, 4], "no coefficients exist"),
        (0.1 * np.cos(ANGLES), np.sin(ANGLES), "no coefficients exist"),
        (0.1 * np.cos(ANGLES) + 1000, np.sin(ANGLES), "no coefficients exist"),
        (np.column_stack([X, X[:, 0] - X[:, 1]]), Y, "no coefficients exist"),
        (np.cos(ANGLES) + 100, np.sin(ANGLES), "not unique"),
        (X[:2], Y[:2], "not unique"),
        ([1, 1], [2, 2], "not unique"),
        ([1, 2, 3], [1, 2], "3 rows and y has 2"),
        ([1, 2, 3], None, "give y"),
        ([], [], "empty"),
    ],
)
def test_a_fit_that_does_not_exist_is_refused(x, y, message):
    with pytest.raises(ValueError, match=message):
        eckart.total_least_squares(x, y)


def test_y_and_weights_are_matched_by_label_or_named():
    x, y = noisy(30, p=1)
    table = pd.DataFrame({"x": x[:, 0], "y": y[:, 0], "w": np.arange(30) % 3}, np.arange(30) + 7)
    truth = eckart.total_least_squares(x, y[:, 0], weights=table["w"].to_numpy())
    turned = table[::-1]
    by_label = eckart.total_least_squares(table["x"], turned["y"], weights=turned["w"])
    by_name = eckart.total_least_squares(table[["w", "x"]], turned["y"], weights="w")
    for fit in by_label, by_name:
        assert_allclose(fit.coef, truth.coef)
        assert_allclose(fit.distance(table[["x"]], turned["y"]), truth.distance(x, y))
