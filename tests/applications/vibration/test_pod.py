import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, sparse

import eckart


def bar(p):
    """The consistent mass and the stiffness of a tapered bar of p elements, fixed at one end."""
    areas = np.linspace(2, 1, p)
    both = areas + np.r_[areas[1:], 0]
    offsets = [-1, 0, 1]
    mass = sparse.diags_array([areas[1:], 2 * both, areas[1:]], offsets=offsets) / (6 * p)
    return mass, sparse.diags_array([-areas[1:], both, -areas[1:]], offsets=offsets) * p


def prescribed(mass, n, deviations):
    """Snapshots whose modes under this mass have exactly these deviations."""
    rng, dense = np.random.default_rng(0), sparse.csr_array(mass).toarray()
    axes = np.linalg.qr(rng.standard_normal((len(dense), len(deviations))))[0]
    modes = np.linalg.solve(np.linalg.cholesky(dense).T, axes).T
    series = rng.standard_normal((n, len(deviations)))
    series = np.linalg.qr(series - series.mean(axis=0))[0] * (n - 1) ** 0.5
    return series * deviations @ modes + 1, modes


def alignment(found, mass, modes):
    return np.abs(np.vecdot(found, (mass @ modes.T).T))


@pytest.mark.parametrize("p", [30, 300])
def test_a_bars_empirical_modes_are_its_modes_of_vibration(p):
    mass, stiffness = bar(p)
    squares, shapes = linalg.eigh(stiffness.toarray(), mass.toarray(), subset_by_index=[0, 3])
    amplitudes, times = np.array([8, 4, 2, 1]), np.arange(250) * 0.37
    motion = np.cos(np.outer(times, np.sqrt(squares))) * amplitudes @ shapes.T
    modes = eckart.pod(motion, 4, mass=mass)
    assert alignment(modes.components, mass, shapes.T).min() > 0.995
    assert_allclose(modes.eigenvalues, amplitudes**2 / 2, rtol=0.05)


def test_a_molecules_quasiharmonic_modes_have_its_frequencies():
    # Carbon dioxide along its axis: two springs of 1,600 N/m at 300 K, with masses in kg.
    oxygen, carbon, spring, thermal = 2.657e-26, 1.993e-26, 1600.0, 4.142e-21
    masses = np.array([oxygen, carbon, oxygen])
    stretches = np.random.default_rng(0).normal(0, (thermal / spring) ** 0.5, (100_000, 2))
    places = np.column_stack([np.zeros(len(stretches)), np.cumsum(stretches + 1.16e-10, axis=1)])
    places -= (places @ masses / masses.sum())[:, None]
    modes = eckart.pod(places, 2, mass=masses)
    symmetric, asymmetric = spring / oxygen, spring / oxygen * (1 + 2 * oxygen / carbon)
    frequencies = modes.quasiharmonic_frequencies(thermal)
    assert_allclose(frequencies, np.sqrt([symmetric, asymmetric]), rtol=0.01)
    shapes = modes.components / modes.components[:, :1]
    assert_allclose(shapes, [[1, 0, -1], [1, -2 * oxygen / carbon, 1]], atol=0.05)


@pytest.mark.parametrize("form", ["vector", "sparse", "dense", "diagonal"])
@pytest.mark.parametrize(("n", "p"), [(40, 200), (200, 40)])
@pytest.mark.parametrize("least", [1e-2, 1e-7])
def test_a_prescribed_spectrum_comes_back_however_steep(form, n, p, least):
    matrix = bar(p)[0]
    matrix = sparse.diags_array(matrix.diagonal()) if form in ("vector", "diagonal") else matrix
    mass = {"vector": matrix.diagonal(), "dense": matrix.toarray()}.get(form, matrix)
    deviations = np.geomspace(1, least, 8)
    snapshots, truth = prescribed(matrix, n, deviations)
    modes = eckart.pod(snapshots, 8, mass=mass)
    assert_allclose(modes.eigenvalues, deviations**2, rtol=1e-7)
    assert_allclose(modes.explained, deviations**2 / (deviations @ deviations), rtol=1e-7)
    assert_allclose(alignment(modes.components, matrix, truth), 1, rtol=1e-7)
    assert_allclose(modes.components @ matrix @ modes.components.T, np.eye(8), atol=1e-9)
    assert_allclose(modes.inverse_transform(modes.transform(snapshots)), snapshots, atol=1e-9)


@pytest.mark.parametrize(("k", "count"), [(None, 20), (0.99, 2), (3, 3)])
def test_k_is_all_a_share_or_a_count(k, count):
    mass = bar(60)[0]
    modes = eckart.pod(prescribed(mass, 20, [10, 3, 0.5])[0], k, mass=mass)
    assert_allclose(modes.components @ mass @ modes.components.T, np.eye(count), atol=1e-9)


def test_without_centring_the_modes_hold_the_mean_too():
    mass, snapshots = bar(30)[0], np.random.default_rng(0).random((12, 30))
    modes = eckart.pod(snapshots, 3, mass=mass, center=False)
    assert_allclose(
        modes.eigenvalues, np.linalg.eigvalsh(snapshots @ mass @ snapshots.T)[:-4:-1] / 11
    )
    assert not modes.mean.any()


@pytest.mark.parametrize("lumped", [True, False])
def test_freedoms_without_mass_follow_the_others(lumped):
    mass = sparse.block_diag([bar(10)[0], sparse.csr_array((2, 2))])
    moving = prescribed(bar(10)[0], 30, [3, 2, 1])[0]
    snapshots = np.column_stack([moving, np.diff(moving[:, :3])])
    modes = eckart.pod(snapshots, 3, mass=mass.diagonal() if lumped else mass)
    assert_allclose(modes.inverse_transform(modes.transform(snapshots)), snapshots, atol=1e-9)


@pytest.mark.parametrize("mass", [None, np.ones(6)])
def test_a_unit_mass_gives_pca_with_labels_and_can_be_saved(mass, tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).random((30, 6)), columns=list("abcdef"))
    eckart.pod(frame, 3, mass=mass).save(tmp_path / "modes.npz")
    modes = eckart.load(tmp_path / "modes.npz")
    pd.testing.assert_frame_equal(
        modes.transform(frame.iloc[:, ::-1]), eckart.pca(frame, 3).transform(frame)
    )
    assert "30 snapshots" in str(modes)


@pytest.mark.parametrize("n", [4, 30])
@pytest.mark.parametrize(
    ("mass", "message"),
    [
        (np.ones(2), "6 degrees of freedom"),
        (np.r_[-1.0, np.ones(5)], "negative"),
        (np.r_[np.nan, np.ones(5)], "finite"),
        (sparse.triu(bar(6)[0]), "not symmetric"),
        (10 - 9 * np.eye(6), "positive definite"),
    ],
)
def test_a_bad_mass_is_named(mass, message, n):
    with pytest.raises(ValueError, match=message):
        eckart.pod(np.random.default_rng(0).random((n, 6)), 2, mass=mass)


@pytest.mark.parametrize("form", ["none", "vector", "sparse"])
@pytest.mark.parametrize(("n", "p"), [(20, 60), (60, 20)])
def test_float32_snapshots_give_float32_as_pca_does(form, n, p):
    matrix = bar(p)[0]
    mass = {"vector": matrix.diagonal(), "sparse": matrix}.get(form)
    snapshots = prescribed(matrix, n, [3, 2, 1])[0].astype(np.float32)
    modes, exact = (eckart.pod(rows, 3, mass=mass) for rows in (snapshots, snapshots.astype(float)))
    coordinates = modes.transform(snapshots)
    restored = modes.inverse_transform(coordinates)
    assert modes.components.dtype == coordinates.dtype == restored.dtype == np.float32
    assert_allclose(coordinates, exact.transform(snapshots), atol=1e-4)


@pytest.mark.parametrize("n", [10, 500])
def test_an_unassembled_mass_gives_the_same_modes_and_is_not_changed(n):
    mass = bar(1000)[0].tocsr()
    # Each entry is stored twice, and the two triangles differ by rounding.
    halves = (mass.data * np.linspace(0.5, 0.5 + 1e-12, mass.nnz)).repeat(2)
    split = sparse.csr_array((halves.copy(), mass.indices.repeat(2), 2 * mass.indptr))
    modes = eckart.pod(prescribed(mass, n, [3, 2, 1])[0], 3, mass=split)
    assert_allclose(modes.eigenvalues, [9, 4, 1], rtol=1e-9)
    assert_allclose(split.data, halves, rtol=0)


@pytest.mark.parametrize(("n", "p"), [(12, 60_000), (130, 5000)])
def test_many_snapshots_or_long_ones_give_modes_of_unit_mass(n, p):
    snapshots = np.random.default_rng(0).standard_normal((n, p)) + 100
    mass = sparse.diags_array([1.0, 4.0, 1.0], offsets=[-1, 0, 1], shape=(p, p))
    modes, rows = eckart.pod(snapshots, 9, mass=mass), snapshots - snapshots.mean(axis=0)
    assert_allclose(modes.eigenvalues, linalg.eigvalsh(rows @ mass @ rows.T)[:-10:-1] / (n - 1))
    assert_allclose(modes.duals @ modes.components.T, np.eye(9), atol=1e-12)
    assert_allclose(modes.transform(snapshots).var(axis=0, ddof=1), modes.eigenvalues)


def test_a_gap_is_refused_with_advice_that_applies():
    with pytest.raises(ValueError, match="row index 0: complete"):
        eckart.pod(np.where(np.eye(5), np.nan, 1), mass=np.ones(5))


def test_the_model_inside_gives_the_coordinates_and_their_affine_map():
    mass = bar(12)[0]
    snapshots = prescribed(mass, 30, [3, 2, 1])[0]
    modes = eckart.pod(snapshots, 2, mass=mass)
    exact = (snapshots - snapshots.mean(axis=0)) @ mass @ modes.components.T
    matrix, bias = modes.model.affine()
    assert_allclose(modes.model.transform(snapshots), exact, atol=1e-12)
    assert_allclose(snapshots @ matrix + bias, exact, atol=1e-12)
