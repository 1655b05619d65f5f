import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import rankdata, spearmanr

import eckart
from eckart.interpret.ranking import intervals as rank_intervals
from eckart.interpret.ranking.recipes import RECIPES


def indicators(n=50, p=6, seed=0, common=1.0):
    rng = np.random.default_rng(seed)
    return rng.standard_normal((n, 1)) * rng.uniform(0, common, p) + rng.standard_normal((n, p))


def opposed(seed=0):
    """The last column is a cost that nobody has named."""
    return indicators(seed=seed, common=4) * [1, 1, 1, 1, 1, -1]


def textbook(data, share=0.85):
    standardised = (data - data.mean(axis=0)) / data.std(axis=0, ddof=1)
    values, vectors = (part[..., ::-1] for part in np.linalg.eigh(np.corrcoef(data.T)))
    k = np.argmax(np.cumsum(values) / len(values) >= share) + 1
    scores = standardised @ (vectors * np.sign(vectors.sum(axis=0)))[:, :k]
    return scores @ values[:k] / values[:k].sum()


@pytest.mark.parametrize("seed", range(4))
def test_the_textbook_recipe_with_costs_and_ideals(seed):
    data = indicators(seed=seed)
    given = data.copy()
    ranking = eckart.rank(given, cost=[1, "V3"], ideal={4: 0.5}, recipe="textbook")
    assert_array_equal(given, data)
    data[:, 1:3] *= -1
    data[:, 4] = -abs(data[:, 4] - 0.5)
    assert_allclose(ranking.score, textbook(data))
    assert_array_equal(ranking.rank, rankdata(-textbook(data)))
    assert_allclose((data - data.mean(0)) / data.std(0, ddof=1) @ ranking.weights, ranking.score)


def test_a_negative_weight_is_set_to_zero_and_named():
    plain, repaired = (eckart.rank(opposed(), 1, recipe=name) for name in ("textbook", None))
    assert plain.weights[-1] < 0
    assert_allclose(repaired.weights, np.maximum(plain.weights, 0))
    assert [(r.code, r.names) for r in repaired.remarks] == [("weights-zeroed", ("V6",))]
    assert "name the column as a cost" in str(plain)
    assert not eckart.rank(opposed(), 1, cost=5).remarks


@pytest.mark.parametrize("seed", range(8))
def test_improving_an_indicator_never_lowers_the_score(seed):
    data = indicators(seed=seed) * np.random.default_rng(seed).choice([-1, 1], 6)
    ranking = eckart.rank(data, cost=0, ideal={1: 0.0})
    for j, better in enumerate([data[:, 0] - 1, data[:, 1] / 2, *(data[:, 2:] + 1).T]):
        improved = data.copy()
        improved[:, j] = better
        assert (ranking.transform(improved)[:, 0] >= ranking.score - 1e-12).all()


@pytest.mark.parametrize("recipe", RECIPES)
def test_units_order_and_repeated_rows(recipe):
    data, rng = indicators(), np.random.default_rng(1)
    rows, columns, counts = rng.permutation(50), rng.permutation(6), rng.integers(0, 3, 50)
    first = eckart.rank(data, recipe=recipe)
    second = eckart.rank(((data + 9) * np.logspace(-12, 12, 6))[rows][:, columns], recipe=recipe)
    assert_array_equal(second.rank, first.rank[rows])
    assert_allclose(second.weights, first.weights[columns], atol=1e-9)
    weighted = eckart.rank(data, weights=counts, recipe=recipe)
    repeated = eckart.rank(np.repeat(data, counts, axis=0), recipe=recipe)
    assert_allclose(np.repeat(weighted.score, counts), repeated.score, atol=1e-9)


def test_rotated_adds_varimax_scores_by_their_variance():
    data = indicators()
    rotated = eckart.analyze(data, 3, rotation="varimax", sign="sum").rotated
    ranking = eckart.rank(data, 3, like="spss")
    assert_allclose(ranking.score, rotated.scores @ rotated.variance / rotated.variance.sum())
    assert_allclose(ranking.rotated.scores, rotated.scores, atol=1e-9)


def test_like_spss_adds_scores_of_unit_variance():
    analysis = eckart.analyze(opposed(), 2, sign="sum")
    deviations = np.sqrt(analysis.eigenvalues)
    ranking = eckart.rank(opposed(), 2, like="spss", recipe="textbook")
    assert_allclose(ranking.score, analysis.scores @ deviations / analysis.eigenvalues.sum())


def test_agreement_is_spearmans():
    data = np.round(opposed()[:, 3:] / 3)
    ranking = eckart.rank(data)
    for recipe in RECIPES:
        scores = (found.score.round(9) for found in (ranking, eckart.rank(data, recipe=recipe)))
        assert ranking.agreement[recipe] == pytest.approx(spearmanr(*scores)[0])


def test_equal_rows_share_the_best_of_their_places():
    data = np.vstack([indicators(37)] * 3)
    ranking = eckart.rank(data)
    assert_array_equal(ranking.rank, np.tile(3 * rankdata(-ranking.score[:37]) - 2, 3))
    assert_array_equal(ranking.rank_interval[:37], ranking.rank_interval[74:])


@pytest.mark.parametrize("recipe", RECIPES)
def test_intervals_contain_the_rank(recipe):
    data = indicators(30, common=3)
    data[4] = data.max(axis=0) + 3
    ranking = eckart.rank(data, 2, recipe=recipe)
    data[:] = 0
    best, worst = ranking.rank_interval.T
    assert ((best >= 1) & (best <= ranking.rank) & (ranking.rank <= worst) & (worst <= 30)).all()
    assert (worst > best).mean() > 0.5
    assert (best[4], worst[4]) == (1, 1)


@pytest.mark.parametrize(("recipe", "k"), [("repaired", 1), ("rotated", 2)])
def test_intervals_are_those_of_a_plain_bootstrap(recipe, k):
    data, rng = indicators(40, 4, common=3), np.random.default_rng(5)
    refits = (eckart.rank(data[rng.integers(40, size=40)], k, recipe=recipe) for _ in range(300))
    ranks = [rankdata(-refit.transform(data)[:, 0]) for refit in refits]
    wanted = np.quantile(ranks, [0.025, 0.975], axis=0).T
    found = eckart.rank(data, k, recipe=recipe).rank_interval
    assert abs(found - wanted).mean() < 0.15 * np.diff(wanted).mean()


def test_the_shortcut_for_many_rows_gives_nearly_the_same_intervals(monkeypatch):
    data = indicators(2000, 4, common=2)
    exact = eckart.rank(data, 2).rank_interval
    monkeypatch.setattr(rank_intervals, "MOST_RANKED_ROWS", 100)
    quick = eckart.rank(data, 2).rank_interval
    assert abs(quick - exact).mean() < 0.1 * np.diff(exact).mean()
    assert (quick.min(), quick.max()) == (1, 2000)


def test_rows_with_missing_cells_keep_their_places():
    frame = pd.DataFrame(indicators(common=4), columns=list("abcdef")).rename(index="r{}".format)
    full = eckart.rank(frame, cost="b")
    frame.iloc[[2, 7], 1] = np.nan
    dropped, wanted = (eckart.rank(f, cost="b", missing="drop") for f in (frame, frame.dropna()))
    assert np.isnan(dropped.rank_interval[[2, 7]]).all()
    assert_array_equal(np.delete(dropped.rank, [2, 7]), wanted.rank)
    assert_array_equal(np.delete(dropped.rank_interval, [2, 7], axis=0), wanted.rank_interval)
    assert list(dropped.labels[dropped.order[-2:]]) == ["r2", "r7"]
    fitted = eckart.rank(frame, cost="b", missing="fit")
    assert_allclose(fitted.score, full.score, atol=0.2)
    assert_allclose(fitted.transform(frame)["score"], fitted.score)
    with pytest.raises(ValueError, match="'b' has a missing value"):
        eckart.rank(frame)


def test_a_row_without_any_cell_is_not_ranked():
    data = indicators()
    data[3], data[4, 0] = np.nan, np.nan
    ranking = eckart.rank(data, missing="fit")
    assert list(np.flatnonzero(np.isnan(ranking.rank))) == [3]
    assert_allclose(ranking.transform(data)[:, 0], ranking.score)


def test_new_rows_saving_and_loading(tmp_path):
    frame = pd.DataFrame(opposed(), columns=list("abcdef")).rename(index="r{}".format)
    ranking = eckart.rank(frame.assign(note="text"), cost="a", ideal={"b": 1})
    ranking.save(tmp_path / "ranking.npz")
    loaded = eckart.load(tmp_path / "ranking.npz")
    assert loaded.evidence is None
    assert str(loaded) == str(ranking)
    assert_array_equal(loaded.rank_interval, ranking.rank_interval)
    found = loaded.transform(frame.iloc[::-1, ::-1])
    assert_allclose(found["score"], ranking.score[::-1])
    assert_array_equal(found["rank"], ranking.rank[::-1])
    assert ranking.transform([99.0, 99.0, -99.0, -99.0, -99.0, -99.0])[1] == 51


def test_says_when_the_order_of_the_columns_decides():
    assert eckart.rank(indicators(p=2), 2, recipe="textbook").remarks[0].code == "no-direction"


@pytest.mark.parametrize("correlation", [-0.95, -0.3, 0.3, 0.95])
def test_two_indicators_count_alike_in_either_order(correlation):
    covariance = [[1, correlation], [correlation, 1]]
    data = np.random.default_rng(0).multivariate_normal([0, 0], covariance, 60)
    places = np.argsort(np.argsort(-(data / data.std(axis=0)).sum(axis=1))) + 1
    for columns in data, data[:, ::-1]:
        ranking = eckart.rank(columns)
        assert_array_equal(ranking.rank, places)
        assert "weights-zeroed" not in [remark.code for remark in ranking.remarks]


def test_wide_tables_and_constant_columns():
    data = indicators(10, 200)
    ranking = eckart.rank(np.c_[data, np.ones(10)], recipe="textbook")
    assert_allclose(ranking.score, textbook(data))
    assert ranking.weights[-1] == 0
    assert (ranking.rank_interval[:, 0] <= ranking.rank).all()
    assert np.isfinite(eckart.rank(data[:6, :12], None, recipe="rotated").rank_interval).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cost": "price"}, "cost names the column 'price'"),
        ({"cost": "note"}, "not among the indicators"),
        ({"cost": "a", "ideal": {"a": 1}}, "choose one"),
        ({"ideal": {"a": np.nan}}, "give a number"),
        ({"ideal": ["a"]}, "ideal cannot be"),
        ({"recipe": "best"}, "recipe cannot be"),
        ({"like": "sas"}, "like cannot be"),
    ],
)
def test_bad_arguments(options, message):
    frame = pd.DataFrame(indicators(), columns=list("abcdef")).assign(note="text")
    with pytest.raises(ValueError, match=message):
        eckart.rank(frame, **options)


@pytest.mark.parametrize("recipe", ["repaired", "textbook"])
@pytest.mark.parametrize("direction", [{"cost": 5}, {"ideal": {5: -99.0}}])
def test_a_column_with_a_direction_is_not_told_to_be_named_as_a_cost(direction, recipe):
    (remark,) = eckart.rank(indicators(common=4), 1, recipe=recipe, **direction).remarks
    assert remark.names == ("V6",)
    assert "as a cost" not in remark
    assert "as a cost" not in str(eckart.rank(indicators(p=2), 2, cost=0))


@pytest.mark.parametrize("like", [None, "spss"])
@pytest.mark.parametrize("recipe", RECIPES)
def test_the_terms_add_up_to_the_score(recipe, like):
    ranking = eckart.rank(indicators(), 3, cost=1, recipe=recipe, like=like, sign="max")
    weights = ranking.terms.coefficients @ ranking.terms.shares
    assert_allclose(np.maximum(weights, 0) if recipe == "repaired" else weights, ranking.weights)
    assert_allclose(ranking.combined(ranking.weights[:, None])[:, 0], ranking.score)


def test_the_model_scores_the_indicators_as_they_were_given(tmp_path):
    data = indicators()
    eckart.rank(data, None, cost=1).model.save(tmp_path / "model")
    model = eckart.load(tmp_path / "model")
    assert_allclose(np.cov(model.transform(data).T), np.diag(model.eigenvalues), atol=1e-12)
    assert_allclose(model.inverse_transform(model.transform(data)), data)


def test_a_frames_labels_ids_weights_and_columns():
    frame = pd.DataFrame(indicators(), columns=list("abcdef"))
    frame.index = pd.MultiIndex.from_product([list("vwxyz"), range(2001, 2011)], names=["r", "t"])
    counts = pd.Series(np.random.default_rng(0).integers(0, 3, 50), frame.index)
    ranking = eckart.rank(frame.assign(id=range(50)), weights=counts[::-1])
    assert_allclose(ranking.score, eckart.rank(frame.to_numpy(), weights=counts.to_numpy()).score)
    assert (ranking.labels[1], ranking.label_name) == (("v", 2002), "r t")
    assert eckart.rank(frame.assign(id=range(50)), columns=["id", "a"]).columns == ("id", "a")
    with pytest.raises(ValueError, match="give True or False"):
        eckart.rank(frame, scale="none")
