import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import expected, reference_file
from scipy.linalg import subspace_angles

import eckart
from eckart.variants.tensors import parafac_fitting as polyadic_fitting
from eckart.variants.tensors import subspaces

METHODS = {
    "multilinear": partial(eckart.multilinear_pca, ranks=3),
    "tucker": partial(eckart.tucker, ranks=3),
    "parafac": partial(eckart.parafac, rank=3),
}


def outer_sum(factors):
    operands = [item for axis, factor in enumerate(factors) for item in (factor, [axis, 9])]
    return np.einsum(*operands, range(len(factors)))


def planted_terms(shape, rank, seed=0, overlap=0.0):
    rng = np.random.default_rng(seed)
    factors = [
        rng.standard_normal((n, rank)) + overlap * rng.standard_normal((n, 1)) for n in shape
    ]
    return outer_sum(factors), factors


def planted_core(shape, ranks, seed=0):
    rng = np.random.default_rng(seed)
    tensor, factors = rng.standard_normal(ranks), []
    for size, rank in zip(shape, ranks, strict=True):
        factors.append(np.linalg.qr(rng.standard_normal((size, rank)))[0])
        tensor = np.tensordot(tensor, factors[-1], (0, 1))
    return tensor, factors


def noisy(tensor, share):
    return tensor + np.random.default_rng(7).normal(0, share * tensor.std(), tensor.shape)


def holed(tensor, share):
    return np.where(np.random.default_rng(8).random(tensor.shape) < share, np.nan, tensor)


def error(found, truth):
    return np.linalg.norm(found - truth) / np.linalg.norm(truth)


def congruence(found, truth):
    """The cosine between the worst matched true column and its match."""
    found, truth = (x / np.linalg.norm(x, axis=0) for x in (found, truth))
    return np.abs(found.T @ truth).max(axis=0).min()


@pytest.fixture(scope="module")
def amino():
    return dict(np.load(reference_file("amino", "amino.npz"))), expected("amino")


@pytest.fixture(params=METHODS)
def method(request):
    return METHODS[request.param]


@pytest.fixture(scope="module")
def tensor():
    return noisy(planted_terms((20, 9, 7), 3)[0], 0.05)


def test_amino_by_parafac(amino):
    data, answers = amino
    for rank, percent in answers["parafac_fit_percent"].items():
        model = eckart.parafac(data["X"], int(rank))
        assert 100 * model.explained.sum() == pytest.approx(percent, abs=1e-6)
        assert 100 * (1 - error(model.to_array(), data["X"]) ** 2) == pytest.approx(percent)
    truth = answers["parafac"]
    assert "fit 99.937%" in repr(model)
    assert_allclose(model.weights, truth["weights"], rtol=1e-5)
    for factor, name in zip(model.factors, ("samples", "emission", "excitation"), strict=True):
        assert_allclose(factor, truth[name], atol=1e-5)
    assert_array_equal(data["emission_nm"][model.factors[1].argmax(0)], truth["emission_peak_nm"])
    assert_array_equal(
        data["excitation_nm"][model.factors[2].argmax(0)], truth["excitation_peak_nm"]
    )


def test_amino_core_consistency_drops_after_three_factors(amino):
    three, four = (eckart.parafac(amino[0]["X"], rank) for rank in (3, 4))
    core = np.einsum(
        "ijk,ai,bj,ck->abc",
        amino[0]["X"],
        *map(np.linalg.pinv, [three.scores, *three.factors[1:]]),
        optimize=True,
    )
    assert three.core_consistency == pytest.approx(
        100 * (1 - error(core, outer_sum([np.eye(3)] * 3)) ** 2)
    )
    assert three.core_consistency > 99
    assert four.core_consistency < 50
    assert "rank may be too high" in repr(four)


def test_amino_by_tucker(amino):
    model = eckart.tucker(amino[0]["X"], (3, 3, 3))
    assert 100 * model.explained.sum() == pytest.approx(amino[1]["tucker"]["fit_percent"], abs=1e-8)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("shape", "rank", "overlap"),
    [
        ((20, 15, 10), 4, 0),
        ((20, 20, 20), 5, 4),
        ((6, 7, 8), 9, 0),
        ((30, 20, 2), 5, 0),
        ((5, 6, 4, 3), 4, 1),
    ],
)
def test_parafac_recovers_exact_terms(shape, rank, overlap, seed):
    tensor, factors = planted_terms(shape, rank, seed, overlap)
    model = eckart.parafac(tensor, rank)
    assert error(model.to_array(), tensor) < 1e-10
    assert error(outer_sum([model.factors[0] * model.weights, *model.factors[1:]]), tensor) < 1e-10
    assert min(map(congruence, model.factors, factors)) > 1 - 1e-9
    assert model.core_consistency == pytest.approx(100)


def test_parafac_separates_overlapping_sources_that_plain_pca_mixes():
    signal, factors = planted_terms((30, 25, 20), 3, overlap=1.5)
    tensor = noisy(signal, 0.1)
    assert congruence(eckart.parafac(tensor, 3).factors[2], factors[2]) > 0.999
    assert congruence(eckart.pca(tensor.reshape(-1, 20), 3).components.T, factors[2]) < 0.95


@pytest.mark.parametrize(
    ("shape", "ranks"),
    [
        ((20, 15, 10), (4, 3, 2)),
        ((8, 7, 6, 5), (3, 2, 4, 2)),
        ((700, 5, 90), (6, 5, 4)),
        ((6, 1, 5), (2, 1, 2)),
    ],
)
def test_tucker_recovers_exact_subspaces(shape, ranks):
    tensor, factors = planted_core(shape, ranks)
    model = eckart.tucker(tensor, ranks)
    assert model.core.shape == ranks
    assert error(model.to_array(), tensor) < 1e-12
    for found, truth in zip(model.factors, factors, strict=True):
        assert_allclose(found.T @ found, np.eye(found.shape[1]), atol=1e-12)
        assert subspace_angles(found, truth).max() < 1e-9


def test_tucker_is_a_stationary_point_on_data_without_structure():
    tensor = np.random.default_rng(0).random((12, 11, 10))
    model = eckart.tucker(tensor, (4, 3, 3))
    rest = np.einsum("ijk,jb,kc->ibc", tensor, *model.factors[1:]).reshape(12, -1)
    best = np.square(np.linalg.svd(rest)[1][:4]).sum()
    assert np.square(model.core).sum() == pytest.approx(
        best, abs=1e-5 * (np.square(tensor).sum() - best)
    )


def test_subspaces_along_each_axis_beat_plain_pca_on_few_noisy_samples():
    signal = planted_core((15, 30, 30), (9, 3, 3))[0]
    samples = noisy(signal, 1.0)
    plain, model = eckart.pca(samples.reshape(15, -1), 9), eckart.multilinear_pca(samples, 3)
    flat = plain.inverse_transform(plain.transform(samples.reshape(15, -1))).reshape(signal.shape)
    assert error(flat, signal) > 0.7
    assert error(model.inverse_transform(model.transform(samples)), signal) < 0.35
    assert error(eckart.tucker(samples, (9, 3, 3)).to_array(), signal) < 0.2


def test_on_a_matrix_each_is_plain_pca():
    rows = np.random.default_rng(0).standard_normal((40, 6)) * np.arange(6, 0, -1) + 1
    for model, plain in [
        (eckart.multilinear_pca(rows, [3]), eckart.pca(rows, 3)),
        (eckart.tucker(rows, 3), eckart.pca(rows, 3, center=False)),
        (eckart.parafac(rows, 3), eckart.pca(rows, 3, center=False)),
    ]:
        assert_allclose(model.factors[-1], plain.components.T, atol=1e-9)
        assert_allclose(model.explained, plain.explained)
        assert_allclose(abs(model.transform(rows)), abs(plain.transform(rows)), atol=1e-9)


def test_multilinear_scores_have_the_stated_variances(tensor):
    model = eckart.multilinear_pca(tensor + 5, (4, 2))
    assert [factor.shape for factor in model.factors] == [(9, 4), (7, 2)]
    assert_allclose(model.mean, tensor.mean(axis=0) + 5)
    assert_allclose(model.transform(tensor + 5).var(axis=0, ddof=1), model.eigenvalues)
    assert_allclose(model.explained, model.eigenvalues / tensor.var(axis=0, ddof=1).sum())


@pytest.mark.parametrize("share", [0.3, 0.8])
@pytest.mark.parametrize("name", ["tucker", "parafac"])
def test_missing_cells_are_recovered(name, share):
    tensor = planted_terms((24, 22, 20), 3)[0]
    given = holed(tensor, share)
    model = METHODS[name](np.ma.masked_invalid(given) if share < 0.5 else given)
    assert error(model.to_array(), tensor) < 1e-9
    assert model.n_missing == np.isnan(given).sum()
    assert_allclose(model.transform(given), model.scores, atol=1e-8)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("share", [0.1, 0.4])
@pytest.mark.parametrize("shape", [(150, 150), (30, 30, 30), (4, 60, 60)])
@pytest.mark.parametrize("name", ["tucker", "parafac"])
def test_weak_components_do_not_settle_on_missing_cells(name, shape, share):
    first, *others = planted_terms(shape, 4)[1]
    tensor = outer_sum([first * [1, 0.1, 0.01, 0.001], *others])
    assert error(getattr(eckart, name)(holed(tensor, share), 4).to_array(), tensor) < 1e-9


@pytest.mark.parametrize("seed", range(8))
def test_a_weak_term_of_a_matrix_does_not_settle_on_a_missing_cell(seed):
    first, second = planted_terms((80, 80), 4, seed, overlap=seed % 2)[1]
    matrix = outer_sum([first * [1, 0.1, 0.01, 0.001], second])
    assert error(eckart.parafac(holed(matrix, 0.1), 4).to_array(), matrix) < 1e-9


@pytest.mark.parametrize("share", [0, 0.3])
def test_one_start_is_enough_where_it_leaves_only_noise(share):
    tensor = holed(noisy(planted_terms((200, 30, 20), 2)[0], 0.1), share)
    assert "best of 1 start" in eckart.parafac(tensor, 2).solver


def test_an_incomplete_matrix_is_recovered():
    matrix = planted_terms((60, 40), 3)[0]
    assert error(eckart.tucker(holed(matrix, 0.6), 3).to_array(), matrix) < 1e-9


@pytest.mark.parametrize("name", ["tucker", "parafac"])
def test_the_fit_counts_only_observed_cells(name, tensor):
    given = holed(tensor, 0.2)
    model = METHODS[name](given)
    fit = 1 - np.nansum((model.to_array() - given) ** 2) / np.nansum(given**2)
    assert model.explained.sum() == pytest.approx(fit)
    given[:, 4] = np.nan
    with pytest.raises(ValueError, match="index 4 of axis 1 has no observed cell"):
        METHODS[name](given)


@pytest.mark.parametrize("unit", [1e-8, 1e8, 1e-200, 1e200])
def test_units_change_nothing(method, tensor, unit):
    model, other = method(tensor), method(tensor * unit)
    assert_allclose(other.explained, model.explained, atol=1e-7)
    assert_allclose(other.transform(tensor * unit) / unit, model.transform(tensor), atol=1e-4)


def test_a_large_offset_hides_nothing():
    signal = planted_terms((20, 15, 10), 2)[0]
    tensor = signal + 1e8
    centred = eckart.multilinear_pca(tensor, 2)
    for fitted in (
        centred.inverse_transform(centred.transform(tensor)),
        eckart.tucker(tensor, 3).to_array(),
        eckart.parafac(tensor, 3).to_array(),
    ):
        assert error(fitted - 1e8, signal) < 1e-5


def test_saving_repeating_and_any_layout(method, tensor, tmp_path):
    frozen = np.asfortranarray(tensor)
    frozen.setflags(write=False)
    model = method(tensor)
    method(frozen).save(tmp_path / "model.npz")
    loaded = eckart.load(tmp_path / "model.npz")
    assert isinstance(loaded.factors, list)
    assert not loaded.factors[0].flags.writeable
    assert repr(loaded) == repr(model)
    assert_allclose(loaded.transform(tensor), model.transform(tensor), atol=1e-10)


def test_factors_stay_frozen_through_pickling(method, tensor):
    model = method(tensor)
    for copy in model, pickle.loads(pickle.dumps(model)):
        assert not any(factor.flags.writeable for factor in copy.factors)


def test_a_table_keeps_its_labels_and_is_matched_by_name(method, tensor, tmp_path):
    frame = pd.DataFrame(tensor[:, 0], [f"r{i}" for i in range(20)], list("abcdefg"))
    method(frame).save(tmp_path / "model.npz")
    model, plain = eckart.load(tmp_path / "model.npz"), method(tensor[:, 0])
    scores = model.transform(frame.iloc[:, ::-1].assign(note="text"))
    assert (list(scores.index), tuple(scores.columns)) == (list(frame.index), model.names)
    assert_allclose(scores, plain.transform(tensor[:, 0]), atol=1e-9)
    assert_allclose(model.transform(frame.iloc[3, ::-1]), scores.iloc[3], atol=1e-9)
    back = model.inverse_transform(scores.iloc[:, ::-1])
    assert list(back.columns) == list(frame.columns)
    assert_allclose(back, plain.inverse_transform(scores.to_numpy()), atol=1e-9)
    with pytest.raises(ValueError, match="lacks the column 'c'"):
        model.transform(frame.drop(columns="c"))


def test_a_frame_can_be_one_sample_of_two_axes(method, tensor):
    model = method(tensor)
    assert_allclose(model.transform(pd.DataFrame(tensor[0])), model.transform(tensor[0]))


@pytest.mark.parametrize("count", [2, 20])
@pytest.mark.parametrize("name", ["tucker", "parafac"])
def test_incomplete_samples_get_least_squares_scores(name, count, tensor):
    model, given = METHODS[name](tensor), holed(tensor[:count], 0.5)
    given[0] = np.nan
    scores = model.transform(given)
    assert np.isnan(scores[0]).all()
    for sample, found in zip(given[1:], scores[1:], strict=True):
        seen = ~np.isnan(sample)
        best = np.linalg.lstsq(model.components[:, seen].T, sample[seen])[0]
        assert_allclose(found, best, atol=1e-8)
    given[1, 2, 3] = -np.inf
    with pytest.raises(ValueError, match=r"infinity at index \(1, 2, 3\)"):
        model.transform(given)


def test_new_samples(method, tensor):
    model, new = method(tensor[:15]), tensor[15:]
    assert error(model.inverse_transform(model.transform(new)), new) < 0.07
    assert_allclose(model.transform(new[0]), model.transform(new)[0])
    assert model.inverse_transform(model.transform(new[0])).shape == (9, 7)
    assert model.inverse_transform(model.transform(new[:0])).shape == (0, 9, 7)
    with pytest.raises(ValueError, match=r"expects one of shape \(9, 7\)"):
        model.transform(new[:, 1:])


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_narrow_types_are_computed_in_float64(method, tensor, dtype):
    whole = np.rint(128 + 5 * tensor).clip(0, 255)
    assert_allclose(method(whole.astype(dtype)).explained, method(whole).explained, atol=1e-9)


def test_zeros_explain_nothing(method):
    model = method(np.zeros((5, 4, 3)))
    assert not model.explained.any()
    assert not model.inverse_transform(model.transform(np.zeros((2, 4, 3)))).any()


@pytest.mark.filterwarnings("ignore:the PARAFAC fit is degenerate")
def test_more_components_than_the_data_has():
    tensor = planted_terms((9, 8, 7), 1)[0]
    for model in (
        eckart.tucker(tensor, (6, 2, 2)),
        eckart.tucker(tensor, 7),
        eckart.parafac(tensor, 3),
    ):
        assert error(model.to_array(), tensor) < 1e-9


def test_a_degenerate_fit_says_so():
    # This tensor has rank 3, but two terms come as near to it as one likes by growing without end.
    a, b = np.random.default_rng(0).standard_normal((2, 6))
    tensor = outer_sum([np.column_stack(x) for x in ((a, a, b), (a, b, a), (b, a, a))])
    with pytest.warns(RuntimeWarning, match="degenerate"):
        model = eckart.parafac(tensor, 2)
    assert model.degenerate
    assert "degenerate" in repr(model)


def test_says_when_it_does_not_converge(method, monkeypatch):
    monkeypatch.setattr(subspaces, "MOST_SWEEPS", 1)
    monkeypatch.setattr(polyadic_fitting, "MOST_SWEEPS", 2)
    with pytest.warns(RuntimeWarning, match="did not converge"):
        model = method(noisy(planted_terms((19, 18, 17), 3)[0], 4))
    assert "did not converge" in repr(model)


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (np.ones(5), "shape"),
        (np.ones((0, 4, 4)), "has cells"),
        (np.ones((4, 4, 4), complex), "Complex"),
        ([np.ones((4, 4)), np.ones((4, 5))], "differ in shape"),
        (
            np.where(np.arange(64).reshape(4, 4, 4) == 27, np.inf, 1),
            r"infinity at index \(1, 2, 3\)",
        ),
    ],
)
def test_bad_data(method, data, words):
    with pytest.raises(ValueError, match=words):
        method(data)


def test_multilinear_pca_names_a_missing_cell(tensor):
    model, given = eckart.multilinear_pca(tensor, 2), tensor.copy()
    given[2, 8, 1] = np.nan
    for call in (model.transform, METHODS["multilinear"]):
        with pytest.raises(ValueError, match=r"\(NaN\) at index \(2, 8, 1\)"):
            call(given)


@pytest.mark.parametrize("ranks", [0, 2.5, 500, (2,), (2, 2, 2, 2), (2, 10, 2), None, True])
@pytest.mark.parametrize("function", ["multilinear_pca", "tucker", "parafac"])
def test_bad_ranks(function, ranks, tensor):
    with pytest.raises(ValueError, match="cannot be"):
        getattr(eckart, function)(tensor, ranks)


def test_a_torch_tensor_and_one_sample_of_it(method, tensor):
    torch = pytest.importorskip("torch")
    given = torch.tensor(tensor, requires_grad=True)
    assert_allclose(method(given).transform(given[3]), method(tensor).transform(tensor)[3])
