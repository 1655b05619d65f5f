"""R's answers: FactoMineR, psych, GPArotation, prcomp and factanal."""

import numpy as np
import pandas as pd
import pytest
from reference import expected, reference_file
from scipy.stats import spearmanr

import eckart

BESIDE = ["Rank", "Points", "Competition"]


def table(name):
    return pd.read_csv(reference_file(name), index_col=0)


def close(found, wanted, tolerance=1e-9):
    np.testing.assert_allclose(found, wanted, rtol=tolerance, atol=tolerance)


def signs_towards(found, wanted):
    return np.sign((found * np.array(wanted)).sum(axis=0))


def check_adequacy(analysis, wanted):
    close(analysis.kmo.overall, wanted["kmo"]["overall"])
    close(analysis.kmo.per_variable, wanted["kmo"]["per_variable"])
    close(analysis.bartlett.chi2, wanted["bartlett"]["chisq"])
    assert analysis.bartlett.df == wanted["bartlett"]["df"]
    assert analysis.bartlett.p_value == pytest.approx(
        wanted["bartlett"]["p_value"], rel=1e-8, abs=0
    )


def check_points(points, wanted, signs, part=slice(None)):
    close(points.coordinates[part] * signs, wanted["coord"])
    close(points.cos2[part], wanted["cos2"])
    close(points.contribution[part], wanted["contrib"])


@pytest.mark.parametrize("key", ["pca", "row_weighted"])
@pytest.mark.parametrize("read", [table, reference_file])
def test_decathlon_as_factominer(key, read):
    wanted = expected("decathlon")[key]
    analysis = eckart.analyze(
        read("decathlon"), None, supplementary=BESIDE, weights=wanted.get("weights"), ddof=0
    )
    signs = signs_towards(analysis.loadings, wanted["variables"]["coord"])
    close(analysis.model.mean, wanted["center"])
    close(analysis.model.scale, wanted["scale"])
    close(analysis.eigenvalues, wanted["eigenvalues"])
    check_points(analysis.variables, wanted["variables"], signs)
    check_points(analysis.rows, wanted["rows"], signs)
    close(analysis.rows.distance, wanted["rows"]["dist"])

    assert list(analysis.supplementary.names) == wanted["quanti_sup"]["names"]
    close(analysis.supplementary.coordinates * signs, wanted["quanti_sup"]["coord"])
    close(analysis.supplementary.cos2, wanted["quanti_sup"]["cos2"])
    groups, theirs = analysis.groups["Competition"], wanted["quali_sup"]
    assert list(groups.categories) == theirs["categories"]
    close(groups.coordinates * signs, theirs["coord"])
    close(groups.cos2, theirs["cos2"])
    close(groups.v_test * signs, theirs["v_test"])
    close(groups.eta2, theirs["eta2"])


def test_decathlon_cos2_counts_the_components_that_were_not_kept():
    wanted = expected("decathlon")["pca"]
    analysis = eckart.analyze(table("decathlon"), 2, supplementary=BESIDE)
    close(analysis.rows.cos2, np.array(wanted["rows"]["cos2"])[:, :2])
    close(analysis.rows.contribution, np.array(wanted["rows"]["contrib"])[:, :2])
    groups = analysis.groups["Competition"]
    close(groups.cos2, np.array(wanted["quali_sup"]["cos2"])[:, :2])
    close(abs(groups.v_test), np.abs(wanted["quali_sup"]["v_test"])[:, :2])


def test_decathlon_supplementary_rows():
    wanted = expected("decathlon")["supplementary_rows"]
    rows = np.array(wanted["rows_1based"]) - 1
    analysis = eckart.analyze(
        table("decathlon").iloc[:, :10], None, supplementary_rows=rows, ddof=0
    )
    active = analysis.scores[analysis.selection.active]
    signs = signs_towards(active, wanted["active_coord"])
    close(analysis.eigenvalues, wanted["eigenvalues"])
    close(active * signs, wanted["active_coord"])
    close(analysis.scores[rows] * signs, wanted["coord"])
    close(analysis.rows.cos2[rows], wanted["cos2"])
    assert not analysis.rows.contribution[rows].any()


def test_decathlon_unrotated_and_rules():
    wanted = expected("decathlon")
    analysis = eckart.analyze(table("decathlon").iloc[:, :10], "kaiser")
    check_adequacy(analysis, wanted)
    signs = signs_towards(analysis.loadings, wanted["unrotated"]["loadings"])
    close(analysis.loadings * signs, wanted["unrotated"]["loadings"])
    close(analysis.communalities, wanted["unrotated"]["communalities"])
    close(analysis.score_coefficients * signs, wanted["unrotated"]["score_coefficients"])
    assert [analysis.suggested_k[rule] for rule in ("parallel", "kaiser", "85%")] == [2, 4, 6]


def test_decathlon_varimax():
    wanted = expected("decathlon")["varimax"]
    rotated = eckart.analyze(table("decathlon").iloc[:, :10], 4, rotation="varimax").rotated
    signs = signs_towards(rotated.loadings, wanted["loadings"])
    close(rotated.loadings * signs, wanted["loadings"])
    close(rotated.variance, wanted["rotated_ss"])
    close(rotated.score_coefficients * signs, wanted["score_coefficients"])
    close(rotated.scores * signs, wanted["scores"])


@pytest.mark.parametrize("key", ["promax", "promax_kaiser", "oblimin", "oblimin_kaiser"])
def test_decathlon_oblique(key):
    wanted, (method, _, kaiser) = expected("decathlon")[key], key.partition("_")
    data = table("decathlon").iloc[:, :10]
    rotated = eckart.analyze(data, 4, rotation=method, normalize=bool(kaiser)).rotated
    signs = signs_towards(rotated.pattern, wanted["pattern"])
    for part in ("pattern", "structure", "score_coefficients"):
        close(getattr(rotated, part) * signs, wanted[part], 1e-6)
    close(rotated.phi * signs * signs[:, None], wanted["phi"], 1e-6)
    close(np.cov(rotated.scores.T), rotated.phi)


@pytest.mark.parametrize(("key", "scale"), [("covariance_pca", False), ("correlation_pca", True)])
def test_usarrests(key, scale):
    wanted = expected("usarrests")
    analysis = eckart.analyze(reference_file("usarrests"), None, scale=scale)
    check_adequacy(analysis, wanted)
    signs = signs_towards(analysis.components.T, wanted[key]["rotation"])
    close(analysis.model.mean, wanted[key]["center"])
    close(analysis.model.scale, wanted[key]["scale"])
    close(analysis.eigenvalues, wanted[key]["eigenvalues"])
    close(analysis.components.T * signs, wanted[key]["rotation"])
    close(analysis.scores * signs, wanted[key]["scores"])
    assert analysis.labels[0] == "Alabama"


@pytest.mark.parametrize("read", [table, reference_file])
def test_wine_as_famd(read):
    wanted = expected("wine_famd")
    analysis = eckart.analyze(read("wine_famd"), None, categorical=["Label", "Soil"], ddof=0)
    signs = signs_towards(analysis.scores, wanted["rows"]["coord"])
    close(analysis.eigenvalues, wanted["eigenvalues"])
    close(100 * analysis.explained, wanted["percent"])
    check_points(analysis.rows, wanted["rows"], signs)
    check_points(analysis.variables, wanted["numeric"], signs, slice(6))
    assert list(analysis.links.names) == wanted["variables"]["names"]
    close(analysis.links.coordinates, wanted["variables"]["coord"])
    close(analysis.links.contribution, wanted["variables"]["contrib"])
    theirs = wanted["categories"]
    for i, (variable, category) in enumerate(zip(theirs["variable"], theirs["names"], strict=True)):
        groups = analysis.groups[variable]
        at = groups.categories.index(category)
        close(groups.coordinates[at] * signs, theirs["coord"][i])
        close(groups.cos2[at], theirs["cos2"][i])
        close(groups.contribution[at], theirs["contrib"][i])
        close(groups.v_test[at] * signs, theirs["v_test"][i])


def test_harman_components():
    wanted = expected("harman74")
    matrix = eckart.from_matrix(table("harman74"), wanted["n_obs"])
    analysis = eckart.analyze(matrix, 4, rotation="varimax", sign="sum")
    check_adequacy(analysis, wanted)
    close(analysis.spectrum.eigenvalues, wanted["eigenvalues"])
    close(analysis.rotated.loadings, wanted["varimax"]["loadings"])
    close(analysis.rotated.variance, wanted["varimax"]["rotated_ss"])


def test_harman_as_a_file_lacks_only_what_needs_rows():
    analysis = eckart.analyze(reference_file("harman74"))
    close(analysis.kmo.overall, expected("harman74")["kmo"]["overall"])
    assert analysis.undefined["bartlett"].code == "no-row-count"
    assert analysis.scores is None


def test_harman_as_factanal():
    wanted = expected("harman74")["factanal"]
    matrix = eckart.from_matrix(table("harman74"), 145)
    model = eckart.factor_analysis(matrix, 4, rotation="varimax", sign="sum")
    close(model.uniquenesses, wanted["uniquenesses"], 1e-6)
    close(model.unrotated, wanted["loadings_unrotated"], 1e-6)
    close(model.loadings, wanted["loadings_varimax"], 1e-6)
    close(model.objective, wanted["objective"])
    close([model.test.chi2, model.test.df], [wanted["chisq"], wanted["df"]])
    close(model.test.p_value, wanted["p_value"])


@pytest.mark.parametrize(("key", "count"), [("top_100", 100), ("complete_cases", 500)])
def test_universities_by_the_first_component(key, count):
    answers = expected("arwu_2015")
    wanted, data = answers[key], table("arwu_2015").iloc[:count]
    ranking = eckart.rank(data[answers["columns"]], recipe="first", missing="drop")
    ranked = ~np.isnan(ranking.score)
    assert ranked.sum() == wanted["n"]
    close(ranking.spectrum.eigenvalues, wanted["eigenvalues"])
    close(ranking.spectrum.explained[0], wanted["pc1_variance_ratio"])
    close(ranking.weights, wanted["pc1_vector"])
    close(ranking.score[ranked], wanted["pc1_scores"])
    assert list(ranking.labels[ranking.order[:10]]) == wanted["top_10"]
    top = ranked & data["rank"].notna().to_numpy()
    close(
        spearmanr(ranking.rank[top], data["rank"][top])[0], wanted["spearman_with_published_rank"]
    )


def test_universities_by_default_follow_the_published_ranks():
    data = table("arwu_2015")
    ranking = eckart.rank(data[expected("arwu_2015")["columns"]], missing="fit")
    assert ranking.labels[ranking.order[0]] == "Harvard University"
    assert spearmanr(ranking.rank[:100], data["rank"][:100])[0] > 0.95
    assert ranking.rank.dtype.kind == "i"
