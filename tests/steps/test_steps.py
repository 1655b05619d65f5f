"""Each step by itself: its edge cases, its spelling, and what can be undone, folded or served."""

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.signal import savgol_filter
from stepped import by_formula, counts, spectra

import eckart
from eckart.decompose import parse_steps
from eckart.numerics import sparse_parts
from eckart.sources.dense import Dense
from eckart.steps.learning import learn
from eckart.steps.selection import Top

SPECTRA = spectra()


def stepped(steps, rows):
    return learn(parse_steps(steps), Dense(rows))[1].values


@pytest.mark.parametrize("p", [12, 13, 28, 61])
@pytest.mark.parametrize(
    "numbers", [(1, 0, 0), (2, 1, 1), (5, 2, 0), (8, 3, 2), (11, 4, 3), (12, 2, 1)]
)
def test_savgol_is_scipys_filter_and_folds_into_a_matrix(numbers, p):
    rows = np.random.default_rng(p).standard_normal((9, p))
    (step,) = parse_steps("savgol:{},{},{}".format(*numbers))
    assert_allclose(step.apply(Dense(rows)).values, savgol_filter(rows, *numbers), atol=1e-10)
    assert_allclose(rows @ step.folded(np.eye(p), 0)[0], savgol_filter(rows, *numbers), atol=1e-10)


@pytest.mark.parametrize("step", ["total:9", "unit", "clr", "snv"])
def test_a_row_with_gaps_is_judged_by_its_other_cells(step):
    rows = SPECTRA.copy()
    rows[3, :5] = np.nan
    found = stepped([step], rows)
    assert_array_equal(np.isnan(found), np.isnan(rows))
    assert_allclose(found[3, 5:], by_formula([step], rows[3:4, 5:])[0])


def test_msc_and_savgol_keep_a_gap_from_spreading():
    rows = np.arange(1.0, 31) * np.arange(1.0, 9)[:, None] + np.arange(8)[:, None] ** 2
    rows[3, 10] = np.nan
    assert_allclose(stepped(["savgol:7,2"], rows), rows)
    reference, seen = np.nanmean(rows, axis=0), ~np.isnan(rows[3])
    slope, level = np.polyfit(reference[seen], rows[3, seen], 1)
    assert_allclose(stepped(["msc"], rows)[3], (rows[3] - level) / slope)


def test_a_gap_in_a_column_that_is_left_out_still_counts():
    rows = SPECTRA.copy()
    rows[7, (flattest := rows.var(axis=0).argmin())] = np.nan
    with pytest.raises(ValueError, match=f"column {flattest} has a missing value .* index 7"):
        eckart.pca(rows, 2, steps=["top:5"])
    model = eckart.pca(rows, 2, steps=["top:5"], missing="drop")
    assert model.n_rows == 59
    assert np.flatnonzero(np.isnan(model.transform(rows)[:, 0])).tolist() == [7]


@pytest.mark.parametrize("step", ["total", "unit"])
def test_an_empty_row_stays_empty(step):
    rows = np.vstack([SPECTRA, np.zeros((3, 45))])
    assert_allclose(stepped([step], rows), np.vstack([by_formula([step], SPECTRA), rows[60:]]))


@pytest.mark.parametrize("step", ["total:1", "unit", "snv"])
@pytest.mark.parametrize("unit", [np.float32(1e-30), np.float32(1e30), 1e-200, 1e200])
def test_the_unit_of_the_rows_does_not_matter(step, unit):
    rows = SPECTRA.astype(type(unit)) * unit
    assert_allclose(stepped([step], rows), by_formula([step], SPECTRA), atol=1e-5)


@pytest.mark.parametrize("step", ["snv", "msc"])
def test_a_flat_row_is_named_in_a_file_and_in_dask(step, tmp_path):
    rows = SPECTRA.copy()
    rows[41], rows[2, 3] = 0.1, np.nan
    with pytest.raises(ValueError, match=f"the step {step} .* at row index 41: leave the row out"):
        eckart.pca(da.from_array(rows, (20, -1)), 2, steps=[step], missing="drop")
    np.save(tmp_path / "rows.npy", rows)
    with pytest.raises(ValueError, match=f"rows.npy: the step {step} .* in data row 42"):
        eckart.pca(tmp_path / "rows.npy", 2, steps=[step], missing="fit")


def test_functions_of_cells_are_undone_and_other_steps_refused():
    model = eckart.pca(SPECTRA, steps=["sqrt", "log1p", "log"], scale="pareto")
    assert_allclose(model.inverse_transform(model.transform(SPECTRA)), SPECTRA)
    for step in "total", "unit", "clr", "snv", "msc", "savgol:5,2", "top:9", "clip:2":
        with pytest.raises(ValueError, match=f"step {step.partition(':')[0]} cannot be undone"):
            eckart.pca(SPECTRA, 2, steps=[step]).inverse_transform([[0, 0]])


def test_linear_steps_are_folded():
    model = eckart.pca(SPECTRA, 3, steps=["savgol:7,2,1", "top:9"], scale="pareto")
    matrix, bias = model.affine()
    assert_allclose(SPECTRA @ matrix + bias, model.transform(SPECTRA), atol=1e-12)


CHAINS = "total log1p hvg:20 clip:2", "savgol:5,2 unit sqrt top:30 clr", "log msc snv savgol:7,2,1"


@pytest.mark.parametrize("chain", CHAINS)
def test_steps_run_in_pytorch_and_pass_gradients(chain):
    torch = pytest.importorskip("torch")
    model = eckart.pca(SPECTRA, 3, steps=chain.split())
    layer, rows = model.to_torch(), torch.tensor(SPECTRA)
    expected = model.transform(SPECTRA)
    assert_allclose(layer(rows), expected, atol=1e-10)
    assert_allclose(layer(rows[:6].reshape(2, 3, -1)).flatten(0, 1), expected[:6], atol=1e-10)
    assert_allclose(layer(rows.float()), expected, atol=1e-4 * np.abs(expected).max())
    assert torch.autograd.gradcheck(layer, rows[:2].clone().requires_grad_())


def test_the_logarithm_of_deep_counts_gets_a_remark_with_its_cure():
    deep = np.random.default_rng(0).poisson(np.geomspace(0.1, 1e6, 50), (8, 50))

    def codes(rows, total, **options):
        return [r.code for r in eckart.pca(rows, 2, steps=[total, "log1p"], **options).remarks]

    assert "deep-counts" in codes(deep, "total")
    for others in codes(deep, "total:10000"), codes(deep, "total", scale=True):
        assert "deep-counts" not in others
    assert "deep-counts" not in codes(deep // 100, "total")


@pytest.mark.parametrize("chain", CHAINS)
def test_steps_are_served(chain, tmp_path):
    import onnxruntime

    model = eckart.pca(SPECTRA, 3, steps=chain.split())
    model.to_onnx(tmp_path / "model.onnx", dtype="float64")
    (scores,) = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(None, {"rows": SPECTRA})
    assert_allclose(scores, model.transform(SPECTRA), atol=1e-10)


def test_regress_is_not_served_or_folded(tmp_path):
    model = eckart.pca(SPECTRA, 2, steps=["regress:V1"])
    with pytest.raises(ValueError, match="regress cannot be exported"):
        model.to_onnx(tmp_path / "model.onnx")
    with pytest.raises(ValueError, match="regress needs covariates"):
        model.affine()


def test_cross_validation_learns_the_steps_without_each_fold(monkeypatch):
    random, seen, learnt = np.random.default_rng(0), [], Top.learnt

    def watched(self, rows):
        seen.append(rows.reduce(lambda block: block.n_rows))
        return learnt(self, rows)

    monkeypatch.setattr(Top, "learnt", watched)
    rows = random.standard_normal((200, 3)) @ random.standard_normal((3, 40))
    model = eckart.pca(np.split(rows + random.normal(0, 0.3, (200, 40)), 4), "cv", steps=["top:25"])
    assert model.k == 3
    assert seen == [200] + [180] * 10


@pytest.mark.parametrize("has_kernels", [False, True])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_passes_over_counts_agree_with_dense_arithmetic(has_kernels, dtype, monkeypatch):
    monkeypatch.setattr(sparse_parts, "wants_kernels", lambda family, values: has_kernels)
    rows, factors, weights = counts(30, 20), np.linspace(1, 2, 30), np.linspace(3, 1, 30)
    rows[[0, 7, 29]] = 0
    matrix = sparse.csr_array(rows.astype(dtype))
    scaled = rows * factors[:, None]
    found = sparse_parts.scaled_sums(matrix, factors, weights)
    assert_allclose(found, [weights @ scaled, weights @ scaled**2])
    places = np.where(np.arange(20) % 2, np.arange(20) // 2, -1).astype(np.int32)
    kept = sparse.csr_array(sparse_parts.selected(matrix, places), (30, 10))
    assert_array_equal(kept.toarray(), rows[:, 1::2])


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        (["svn"], r"'svn' is not a step \(perhaps snv\)"),
        ("snv,log", "give each by itself"),
        ({"snv", "log"}, "a list in order"),
        (["top"], "form top:N: it has too few"),
        (["log:2"], "too many"),
        (["top:0"], "'0' is not a whole number from 1"),
        (["clip:nan"], "not a positive number"),
        (["savgol:3,3"], "order must be less than the window"),
        (["savgol:99,2"], "wider than the 45 columns"),
        (["regress:"], "lacks the name"),
    ],
)
def test_a_mistyped_step_is_explained(steps, words):
    with pytest.raises(ValueError, match=words):
        eckart.pca(SPECTRA, 2, steps=steps)
