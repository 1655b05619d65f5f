from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pages import sheets_of
from reference import expected, reference_file
from scipy.integrate import quad
from scipy.optimize import minimize_scalar
from scipy.special import ndtr
from scipy.stats import norm
from surveys import AGREEMENT, in_words, latent_items, survey

import eckart
from eckart.decompose import Options
from eckart.interpret.questionnaires.correlations import CORRELATIONS, fit_correlations
from eckart.sources.tables import open_rows


def fitted(data, correlation, weights=None, scale=True):
    rows = open_rows(data, weights=weights, missing="fit", interpret=True)
    return fit_correlations(rows, Options(scale=scale, missing="fit"), correlation, pairwise=True)


def matrix(data, correlation, **options):
    return fitted(data, correlation, **options).moments.correlation


def with_gaps(frame, share=0.1):
    return frame.mask(np.random.default_rng(1).random(frame.shape) < share)


def plain_polychoric(x, y):
    """By quadrature, and a search that uses no derivative."""
    cuts = [
        np.r_[-9, norm.ppf(v.value_counts(True).sort_index().cumsum().iloc[:-1]), 9] for v in (x, y)
    ]
    counts = pd.crosstab(x, y).to_numpy()

    def probability(rho, i, j):
        def density(t):
            low, high = (cuts[1][j : j + 2] - rho * t) / np.sqrt(1 - rho**2)
            return np.exp(-t * t / 2) * (ndtr(high) - ndtr(low))

        return max(quad(density, *cuts[0][i : i + 2])[0], 1e-300)

    def loss(rho):
        return -sum(n * np.log(probability(rho, *at)) for at, n in np.ndenumerate(counts) if n)

    return minimize_scalar(loss, bounds=(-0.999, 0.999), options={"xatol": 1e-8}).x


def test_polychoric_gives_rs_answer_on_bfi():
    wanted = expected("bfi")
    items = pd.read_csv(reference_file("bfi"))[wanted["columns"]].dropna()
    # R's optimiser stops within about 1e-4.
    assert_allclose(matrix(items, "polychoric"), wanted["polychoric"], atol=1e-4)


def test_pairwise_gives_rs_eigenvalues_on_bfi():
    wanted = expected("bfi")
    found = fitted(pd.read_csv(reference_file("bfi"))[wanted["columns"]], "pearson")
    assert_allclose(found.spectrum.eigenvalues, wanted["pairwise_eigenvalues"], rtol=1e-9)
    assert (found.by_pairs, found.remarks) == (True, ())
    assert wanted["n_complete"] < found.spectrum.weight < found.spectrum.n_rows == 2800


@pytest.mark.parametrize(
    ("rho", "cuts"),
    [
        (0.5, ([0], [0.4])),
        (-0.7, ([-1, 0, 1], [0.9])),
        (0.97, ([-1.5, -0.5, 0.5, 1.5], [-1, 0, 1, 2])),
        (-0.98, ([-1, -0.8, 0.2], [-0.5, 0, 0.5, 1, 1.5, 2])),
        (0.0, ([1.5, 2], [-2, -1.5])),
    ],
)
def test_polychoric_maximises_the_likelihood(rho, cuts):
    latent = np.random.default_rng(0).multivariate_normal([0, 0], [[1, rho], [rho, 1]], 3000)
    frame = with_gaps(pd.DataFrame(dict(zip("xy", map(np.digitize, latent.T, cuts), strict=True))))
    found = matrix(frame, "polychoric")[0, 1]
    assert found == pytest.approx(plain_polychoric(frame["x"], frame["y"]), abs=2e-6)
    assert found == pytest.approx(rho, abs=0.1)


def test_a_threshold_at_zero_has_the_closed_form():
    rows, counts = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), [40, 10, 10, 40]
    found = matrix(rows, "polychoric", weights=counts)[0, 1]
    assert found == pytest.approx(np.sin(2 * np.pi * (0.4 - 0.25)), abs=1e-9)


def test_two_rare_answers_that_never_meet_are_not_taken_for_opposites():
    rows = np.repeat([[0, 0], [1, 0], [0, 1]], [190, 5, 5], axis=0)
    assert abs(matrix(rows, "polychoric")[0, 1]) < 0.6


def test_items_that_always_agree_reach_the_bound():
    item = survey()["a1"]
    assert_allclose(matrix(np.c_[item, item], "polychoric"), 1, atol=1e-3)
    assert matrix(np.c_[item, -item], "polychoric")[0, 1] < -0.999


@pytest.mark.parametrize("correlation", ["pearson", "spearman"])
@pytest.mark.parametrize("make", [survey, latent_items])
@pytest.mark.parametrize("share", [0, 0.1])
def test_pearson_and_spearman_are_those_of_pandas(correlation, make, share):
    frame = with_gaps(make(), share)
    found = fitted(frame, correlation)
    assert_allclose(found.moments.correlation, frame.corr(correlation), atol=1e-12)
    assert_allclose(found.spectrum.mean, frame.mean(), atol=1e-12)
    assert_allclose(found.spectrum.std, frame.std())


def test_pairwise_covariances_are_the_correlations_times_the_deviations():
    frame = with_gaps(latent_items()) * np.arange(1, 11)
    wanted = np.linalg.eigvalsh(frame.corr() * np.outer(frame.std(), frame.std()))[::-1]
    assert_allclose(fitted(frame, "pearson", scale=False).spectrum.eigenvalues, wanted)


@pytest.mark.parametrize("correlation", CORRELATIONS)
def test_weights_count_rows_and_units_do_not_matter(correlation):
    values, counts = with_gaps(survey()).to_numpy(), np.random.default_rng(0).integers(0, 3, 400)
    rescaled = np.c_[(values + 1000) * np.logspace(-200, 200, 10), np.full(400, 3)]
    found = fitted(rescaled, correlation, weights=counts)
    wanted = matrix(np.repeat(values, counts, axis=0), correlation)
    assert_allclose(found.moments.correlation[:10, :10], wanted, atol=1e-8)
    assert (found.remarks[-1].code, found.remarks[-1].names) == ("constant", ("V11",))


@pytest.mark.parametrize("correlation", CORRELATIONS)
def test_an_indefinite_matrix_is_repaired_and_that_is_said(correlation):
    # a goes with b, and b with c, but a against c.
    pairs, rows = survey()[["a1", "a2"]].to_numpy(float), np.full((3, 400, 3), np.nan)
    for part, columns in zip(rows, combinations(range(3), 2), strict=True):
        part[:, columns] = pairs
    rows[1, :, 2] = 6 - rows[1, :, 2]
    found = fitted(rows.reshape(-1, 3), correlation)
    assert np.linalg.eigvalsh(found.moments.correlation)[0] > 1e-3
    assert_allclose(np.sign(found.moments.correlation[0]), [1, 1, -1])
    assert found.remarks[-1].code == "correlations-repaired"
    assert found.remarks[-1].values["lowest"] < -0.1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda f: f.assign(age=np.arange(400) % 47), "'age' has 47 different values"),
        (lambda f: f.assign(a1=f["a1"][:200], a2=f["a2"][200:]), "'a1' and 'a2' have no corr"),
        (lambda f: eckart.from_matrix(f.corr(), 400), "needs the rows themselves"),
    ],
)
def test_refusals(change, message):
    with pytest.raises(ValueError, match=message):
        eckart.factor_analysis(change(survey()), 2, correlation="polychoric", missing="pairwise")


@pytest.mark.parametrize("correlation", CORRELATIONS)
def test_analyze_takes_the_same_correlations(correlation, tmp_path):
    frame = with_gaps(survey())
    options = {"correlation": correlation, "missing": "pairwise", "answers": AGREEMENT}
    analysis = eckart.analyze(in_words(frame), 2, rotation="varimax", **options)
    wanted = matrix(frame, correlation)
    assert_allclose(analysis.correlation, wanted, atol=1e-12)
    assert_allclose(analysis.eigenvalues, np.linalg.eigvalsh(wanted)[:-3:-1])
    assert np.isfinite(analysis.scores).all()
    assert [remark.code for remark in analysis.remarks] == ["pairwise"]
    assert (analysis.intervals is None) == (correlation != "pearson")
    analysis.save_report(tmp_path / "report.xlsx", intervals=True)
    text = str(sheets_of(tmp_path / "report.xlsx"))
    assert "missing='pairwise'" in text
    assert "estimated from the rest" not in text


@pytest.mark.parametrize(
    ("options", "message"),
    [({"scale": False}, "no unscaled form"), ({"categorical": "z"}, "goes with neither")],
)
def test_analyze_refuses_what_has_no_such_correlations(options, message):
    with pytest.raises(ValueError, match=message):
        eckart.analyze(survey(), correlation="spearman", **options)
