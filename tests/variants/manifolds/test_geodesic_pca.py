import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import expected, reference_file
from scipy import linalg
from scipy.spatial.transform import Rotation

import eckart
from eckart.variants.manifolds import frechet
from eckart.variants.manifolds.geodesic import MANIFOLDS
from eckart.variants.manifolds.manifold import Manifold

NAMES = ["sphere", "spd", "rotations", "shapes"]
DIMENSIONS = {"sphere": 3, "spd": 6, "rotations": 3, "shapes": 6}


def cloud(name, n=60, spread=0.3, seed=0):
    """Made without the code under test."""
    rng = np.random.default_rng(seed)
    if name == "sphere":
        points = np.array([1, -2, 2, 0]) / 3 + spread * rng.standard_normal((n, 4))
        return points / np.linalg.norm(points, axis=1, keepdims=True)
    if name == "spd":
        logs, mixing = spread * rng.standard_normal((n, 3, 3)), np.tri(3) * [3, 1, 0.5]
        return mixing @ linalg.expm(logs + logs.mT) @ mixing.T
    if name == "rotations":
        turns = Rotation.from_rotvec(spread * rng.standard_normal((n, 3)))
        return (Rotation.from_rotvec([0, 0, np.pi]) * turns).as_matrix()
    pentagon = np.exp(2j * np.pi * np.arange(5) / 5) + spread * rng.standard_normal((n, 10)).view(
        complex
    )
    return moved(pentagon[..., None].view(float), rng)


def moved(shapes, rng):
    turn, shift = rng.standard_normal((2, len(shapes), 1, 2)).view(complex)
    return (shapes.view(complex) * turn + shift).view(float)


def distance(name, a, b):
    if name == "sphere":
        return 2 * np.arcsin(np.linalg.norm(a - b) / 2)
    if name == "spd":
        return np.linalg.norm(np.log(linalg.eigvalsh(a, b)))
    if name == "rotations":
        return Rotation.from_matrix(a.T @ b).magnitude()
    a, b = ((x - x.mean(axis=0)) @ [1, 1j] for x in (a, b))
    a, b, overlap = a / np.linalg.norm(a), b / np.linalg.norm(b), np.vdot(a, b)
    return distance("sphere", a * overlap / abs(overlap), b)


def distances(name, a, b):
    return np.array(
        [distance(name, *pair) for pair in zip(*np.broadcast_arrays(a, b), strict=True)]
    )


def test_quakes():
    table, answers = pd.read_csv(reference_file("quakes")), expected("quakes")
    lat, long = np.radians(table["lat"]), np.radians(table["long"])
    points = np.column_stack([np.cos(lat) * np.cos(long), np.cos(lat) * np.sin(long), np.sin(lat)])
    model, tangent = eckart.geodesic_pca(points, 2, manifold="sphere"), answers["tangent_pca"]
    assert_allclose(model.mean, answers["frechet_mean"]["xyz"], atol=1e-7)
    assert model.variance == pytest.approx(answers["frechet_variance"], rel=1e-9)
    assert_allclose(model.eigenvalues, tangent["eigenvalues"], rtol=1e-6)
    assert_allclose(model.explained, tangent["variance_ratio"], rtol=1e-6)
    assert_allclose(abs(model.components @ tangent["rotation"]), np.eye(2), atol=1e-6)


@pytest.mark.parametrize("spread", [1e-5, 0.3, 1.0])
@pytest.mark.parametrize("name", NAMES)
def test_scores_are_in_the_true_metric_around_the_frechet_mean(name, spread):
    points = cloud(name, spread=spread)
    model = eckart.geodesic_pca(points, manifold=name)
    scores, lengths = model.transform(points), distances(name, points, model.mean)
    assert scores.shape == (60, DIMENSIONS[name])
    assert_allclose(np.linalg.norm(scores, axis=1), lengths, rtol=1e-7)
    assert_allclose(np.cov(scores.T), np.diag(model.eigenvalues), atol=1e-7 * spread**2)
    assert model.variance == pytest.approx(np.mean(lengths**2), rel=1e-7)
    assert distances(name, model.inverse_transform(scores), points).max() < 1e-9
    for nearby in model.inverse_transform(
        1e-3 * spread * np.r_[np.eye(len(scores.T)), -np.eye(len(scores.T))]
    ):
        assert np.mean(distances(name, points, nearby) ** 2) > model.variance


@pytest.mark.parametrize("name", NAMES)
def test_one_component_holds_a_long_geodesic_that_plain_pca_splits(name):
    t = np.linspace(-1.2, 1.2, 41)
    if name == "sphere":
        points = np.column_stack([0.6 * np.cos(t), 0.8 * np.cos(t), np.sin(t)])
    elif name == "spd":
        mixing = np.array([[1, 0.5], [0, 1]])
        points = mixing @ linalg.expm(t[:, None, None] * np.diag([0.6, -0.8])) @ mixing.T
    elif name == "rotations":
        points = Rotation.from_rotvec(np.outer(np.pi + t, [0.6, 0, 0.8])).as_matrix()
    else:
        first, second = np.exp(2j * np.pi * np.outer([1, 2], np.arange(5)) / 5)
        shapes = np.outer(np.cos(t), first) + np.outer(np.sin(t), second)
        points = moved(shapes[..., None].view(float), np.random.default_rng(0))
    model = eckart.geodesic_pca(points, 1, manifold=name)
    assert_allclose(model.eigenvalues, t.var(ddof=1))
    assert_allclose(model.explained, 1)
    assert distance(name, model.mean, points[20]) < 1e-7
    assert eckart.pca(points.reshape(41, -1), 1).explained[0] < 0.97


def test_a_small_patch_of_a_sphere_is_plain_pca():
    points = cloud("sphere", spread=1e-4)
    model, plain = eckart.geodesic_pca(points, 3, manifold="sphere"), eckart.pca(points, 3)
    assert_allclose(model.eigenvalues, plain.eigenvalues, rtol=1e-6)
    assert_allclose(model.transform(points), plain.transform(points), atol=1e-9)


class Flat(Manifold):
    def log(self, base, points):
        return points - base

    def exp(self, base, vectors):
        return base + vectors


class Torus(Flat):
    def log(self, base, points):
        return (points - base + np.pi) % (2 * np.pi) - np.pi


@pytest.mark.parametrize(("unit", "offset"), [(1, 5), (1e-8, 0), (1e-30, 0), (1e8, 0), (1, 1e8)])
def test_a_flat_manifold_of_ones_own_is_plain_pca(unit, offset):
    rows = np.random.default_rng(0).standard_normal((50, 3)) * [3, 2, 1] * unit + offset
    model, plain = eckart.geodesic_pca(rows, 2, manifold=Flat()), eckart.pca(rows, 2)
    assert_allclose(model.mean, plain.mean)
    assert_allclose(model.transform(rows), plain.transform(rows), atol=1e-6 * unit)


def test_a_torus_of_ones_own(tmp_path):
    angles = np.random.default_rng(0).normal(0, [0.5, 0.1], (100, 2))
    model = eckart.geodesic_pca(angles % (2 * np.pi), manifold=Torus())
    assert_allclose(model.eigenvalues, eckart.pca(angles).eigenvalues)
    assert "Torus" in repr(model)
    with pytest.raises(ValueError, match="holds no code"):
        model.save(tmp_path / "model.npz")


@pytest.mark.parametrize("gap", [0, 1e-12, 1e-8, 1e-4, 0.5])
def test_rotations_near_a_half_turn_from_the_mean(gap):
    model = eckart.geodesic_pca(cloud("rotations"), manifold="rotations")
    axes = np.r_[np.eye(3), Rotation.random(20, rng=0).apply([1, 0, 0])]
    far = model.mean @ Rotation.from_rotvec((np.pi - gap) * axes).as_matrix()
    scores = model.transform(far)
    assert_allclose(np.linalg.norm(scores, axis=1), np.pi - gap, atol=1e-13)
    assert_allclose(model.inverse_transform(scores), far, atol=1e-13)


def test_opposite_points_and_a_whole_equator():
    poles = eckart.geodesic_pca([[0, 0, 1], [0, 0, -1]], 1, manifold="sphere")
    assert poles.variance == pytest.approx(np.pi**2 / 4)
    assert_allclose(
        np.linalg.norm(
            eckart.geodesic_pca(cloud("sphere"), manifold="sphere").transform(
                -eckart.geodesic_pca(cloud("sphere"), manifold="sphere").mean
            )
        ),
        np.pi,
    )
    t = np.arange(12) * np.pi / 6
    ring = eckart.geodesic_pca(np.column_stack([np.cos(t), np.sin(t), 0 * t]), manifold="sphere")
    assert_allclose(abs(ring.mean), [0, 0, 1], atol=1e-6)


@pytest.mark.parametrize("name", NAMES)
def test_identical_points_explain_nothing(name):
    point = cloud(name)[0]
    model = eckart.geodesic_pca([point] * 5, 1, manifold=name)
    assert distance(name, model.mean, point) < 1e-12
    assert model.eigenvalues[0] < 1e-24


@pytest.mark.parametrize("units", [1e-8, 1e8, 1e-70, np.array([1e-8, 1, 1e8])])
def test_matrices_in_any_units(units):
    points, change = cloud("spd"), np.outer(units, units)
    model, other = (eckart.geodesic_pca(x, 3, manifold="spd") for x in (points, points * change))
    assert_allclose(other.eigenvalues, model.eigenvalues, rtol=1e-7)
    assert_allclose(other.mean / change, model.mean, rtol=1e-6)


@pytest.mark.parametrize(
    ("unit", "offset"), [(1e-8, 0), (1e8, 0), (1e-200, 0), (1e200, 0), (1, 1e8)]
)
def test_shapes_of_any_size_place_and_rotation(unit, offset):
    points = cloud("shapes")
    others = moved(points, np.random.default_rng(1)) * unit + offset
    model, other = (eckart.geodesic_pca(x, 3, manifold="shapes") for x in (points, others))
    assert_allclose(other.eigenvalues, model.eigenvalues, rtol=1e-6)
    assert_allclose(model.transform(others), model.transform(points), atol=1e-5)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("rounded", [lambda x: x.astype(np.float32), lambda x: x.round(3)])
def test_rounded_points_are_accepted(name, rounded):
    points = cloud(name)
    model, exact = (eckart.geodesic_pca(x, 2, manifold=name) for x in (rounded(points), points))
    assert_allclose(model.eigenvalues, exact.eigenvalues, rtol=5e-3)


@pytest.mark.parametrize(
    ("name", "spoil", "words"),
    [
        ("sphere", lambda x: 1.01 * x, "is not a unit vector"),
        ("sphere", lambda x: np.nan * x, "has a missing value"),
        ("spd", lambda x: x + np.tri(3, k=-1), "is not a symmetric"),
        ("spd", lambda x: -x, "is not positive definite"),
        ("spd", lambda x: 2 - np.eye(3), "is not positive definite"),
        ("spd", lambda x: x[:2].T @ x[:2], "is not positive definite"),
        ("rotations", lambda x: 1.01 * x, "is not a rotation"),
        ("rotations", lambda x: -x, "is a reflection"),
        ("shapes", lambda x: x[0], "has all its landmarks in one place"),
        ("shapes", lambda x: np.inf, "has a missing value .NaN. or an infinity"),
    ],
)
def test_a_point_off_the_manifold_is_named(name, spoil, words, monkeypatch):
    monkeypatch.setattr(type(MANIFOLDS[name]), "few_values", 10)
    points = cloud(name)
    model = eckart.geodesic_pca(points, 2, manifold=name)
    points[47] = spoil(points[47])
    for call in (model.transform, lambda x: eckart.geodesic_pca(x, 2, manifold=name)):
        with pytest.raises(ValueError, match=f"point at index 47 {words}"):
            call(points)


@pytest.mark.parametrize("name", NAMES)
def test_blocks_saving_and_single_points(name, tmp_path, monkeypatch):
    points = cloud(name, 61)
    points.setflags(write=False)
    whole = eckart.geodesic_pca(points, 2, manifold=name)
    monkeypatch.setattr(type(MANIFOLDS[name]), "few_values", 10)
    monkeypatch.setattr(frechet, "POINT_VALUES", 100)
    eckart.geodesic_pca(np.asfortranarray(points), 2, manifold=name).save(tmp_path / "model.npz")
    loaded = eckart.load(tmp_path / "model.npz")
    assert_allclose(abs(loaded.transform(points)), abs(whole.transform(points)), atol=1e-6)
    assert_allclose(loaded.transform(points[5]), loaded.transform(points)[5])
    assert distance(name, loaded.inverse_transform([0, 0]), loaded.mean) < 1e-12
    assert loaded.transform(points[:0]).shape == (0, 2)
    assert f"({name}): 61 points" in repr(loaded)


def test_a_table_of_unit_vectors_keeps_its_labels():
    frame = pd.DataFrame(cloud("sphere"), np.arange(100, 160), list("wxyz"))
    model = eckart.geodesic_pca(frame, 0.999, manifold="sphere")
    scores = model.transform(frame.iloc[:, ::-1])
    assert_array_equal(scores.index, frame.index)
    pd.testing.assert_frame_equal(model.inverse_transform(scores), frame)


@pytest.mark.parametrize(
    ("points", "k", "name", "words"),
    [
        (cloud("sphere"), 2, "torus", "choose from 'sphere'"),
        (cloud("sphere"), 4, "sphere", "has 3 dimensions"),
        (cloud("sphere"), 2, "spd", "square matrices"),
        (cloud("spd"), 2, "shapes", "planar landmarks"),
        (cloud("shapes"), 2, "rotations", "rotation matrices"),
        (cloud("spd"), 2, "sphere", "unit vectors"),
        (cloud("sphere")[:1], 1, "sphere", "1"),
        (cloud("sphere")[:0], 1, "sphere", "has cells"),
        ([np.eye(2), np.eye(3)], 1, "spd", "differ in shape"),
    ],
)
def test_bad_arguments(points, k, name, words):
    with pytest.raises(ValueError, match=words):
        eckart.geodesic_pca(points, k, manifold=name)


def test_says_when_it_does_not_converge(monkeypatch):
    monkeypatch.setattr(frechet, "MOST_STEPS", 1)
    with pytest.warns(RuntimeWarning, match="did not converge"):
        assert "did not converge" in repr(eckart.geodesic_pca(cloud("spd"), 2, manifold="spd"))


def test_a_frame_can_be_one_matrix():
    points = cloud("spd")
    model = eckart.geodesic_pca(points, 2, manifold="spd")
    assert_allclose(model.transform(pd.DataFrame(points[0])), model.transform(points)[0])


@pytest.mark.parametrize("spread", [1e-7, 0.3, 30])
def test_scores_on_a_sphere_are_arcs_along_the_components(spread):
    points = np.random.default_rng(0).normal([1, 0, 0, 0], spread, (200, 4))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    model = eckart.geodesic_pca(points, manifold="sphere")
    chords = (np.linalg.norm(points + sign * model.mean, axis=1) for sign in (-1, 1))
    arcs = 2 * np.arctan2(*chords)
    assert_allclose(np.linalg.norm(model.transform(points), axis=1), arcs, rtol=1e-7)
