import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from reference import expected, reference_file

import eckart
from eckart.interpret.ordination import multiple

RNG = np.random.default_rng(0)
TRAIT = RNG.standard_normal(80)
CODES = np.digitize(TRAIT[:, None] + RNG.standard_normal((80, 4)), [-0.6, 0.6])
FRAME = pd.DataFrame(np.array(["low", "mid", "top"])[CODES], columns=list("abcd"))
WHOLE = eckart.multiple_correspondence(FRAME)


def codes(result):
    return [remark.code for remark in result.remarks]


@pytest.mark.parametrize("read", [str, pd.read_csv, pl.read_csv])
def test_tea_as_in_factominer(read):
    known, found = expected("tea"), eckart.multiple_correspondence(read(reference_file("tea")), 3)
    assert_allclose(found.spectrum, known["eigenvalues"], rtol=1e-9)
    signs = np.sign(found.scores[0] * known["rows"]["coord"][0])
    levels = [level for levels in found.variables.levels for level in levels]
    order = [levels.index(name) for name in known["categories"]["names"]]
    for cloud, own, at in (
        (found.rows, known["rows"], ...),
        (found.variables, known["categories"], order),
    ):
        assert_allclose(cloud.coordinates[at] * signs, own["coord"], atol=1e-9)
        assert_allclose(cloud.cos2[at], own["cos2"], atol=1e-9)
        assert_allclose(cloud.contribution[at], own["contrib"], atol=1e-8)
    assert_allclose(found.eta2, known["eta2"], atol=1e-9)
    assert_allclose(found.transform(read(reference_file("tea"))), found.scores, atol=1e-12)


@pytest.mark.parametrize("dense_categories", [2000, 0])
def test_many_categories_agree_with_the_analysis_of_their_indicators(monkeypatch, dense_categories):
    monkeypatch.setattr(multiple, "DENSE_CATEGORIES", dense_categories)
    rng = np.random.default_rng(1)
    answers = (10 * rng.random((600, 1)) + 2 * rng.random((600, 30))).astype(int)
    found = eckart.multiple_correspondence(answers, 2)
    simple = eckart.correspondence(pd.get_dummies(pd.DataFrame(answers).astype("category")), 2)
    assert_allclose(found.eigenvalues, simple.eigenvalues, rtol=1e-9)
    assert_allclose(abs(found.scores), abs(simple.scores), atol=1e-6)
    assert found.total_inertia == pytest.approx(simple.total_inertia)


def test_the_adjusted_shares_of_two_variables_are_those_of_their_table():
    found = eckart.multiple_correspondence(FRAME, 2, columns=["a", "b"])
    simple = eckart.correspondence(pd.crosstab(FRAME["a"], FRAME["b"]), 2)
    assert_allclose(found.adjusted_explained, simple.explained)
    assert found.adjusted_inertia == pytest.approx(simple.total_inertia)


def test_supplementary_columns_and_rows():
    table = pd.concat([FRAME, FRAME[:1]], ignore_index=True)
    table = table.assign(copy=table["a"], trait=[*TRAIT, 9.0])
    found = eckart.multiple_correspondence(
        table, supplementary=["copy", "trait"], supplementary_rows=[80]
    )
    assert_allclose(found.scores, WHOLE.scores[[*range(80), 0]], atol=1e-12)
    assert_allclose(found.supplementary.coordinates, WHOLE.variables.coordinates[:3], atol=1e-12)
    assert_allclose(found.supplementary.cos2, WHOLE.variables.cos2[:3], atol=1e-12)
    assert_allclose(found.supplementary.eta2, WHOLE.eta2[:1], atol=1e-12)
    correlations = np.corrcoef([TRAIT, FRAME["a"] == "low", *WHOLE.scores.T])
    assert_allclose(found.supplementary_numbers.coordinates[0], correlations[0, 2:], atol=1e-9)
    assert_allclose(found.supplementary.v_test[0], 79**0.5 * correlations[1, 2:], atol=1e-9)


def test_weights_count_rows():
    weights = np.arange(80) % 3
    found = eckart.multiple_correspondence(FRAME.assign(w=weights), 3, weights="w")
    repeated = eckart.multiple_correspondence(FRAME.loc[FRAME.index.repeat(weights)], 3)
    assert_allclose(found.variables.coordinates, repeated.variables.coordinates)
    assert_allclose(found.adjusted_explained, repeated.adjusted_explained)
    assert_allclose(found.scores, repeated.transform(FRAME))


@pytest.mark.parametrize("dtype", [object, "category", "string"])
def test_missing_answers(dtype):
    gappy = FRAME.astype(dtype)
    gappy.loc[:4, "b"] = None
    with pytest.raises(ValueError, match="'b' has a missing value"):
        eckart.multiple_correspondence(gappy)
    dropped = eckart.multiple_correspondence(gappy, missing="drop")
    assert_allclose(dropped.scores[5:], eckart.multiple_correspondence(FRAME[5:]).scores)
    assert np.isnan([dropped.scores[:5], dropped.transform(gappy)[:5]]).all()
    fitted = eckart.multiple_correspondence(gappy, missing="fit")
    named = eckart.multiple_correspondence(gappy.astype(object).fillna("z"))
    assert_allclose(fitted.scores, named.scores)
    assert (codes(dropped), codes(fitted)) == (["rows-dropped"], ["missing-category"])


@pytest.mark.parametrize("read", [str, pd.read_csv])
def test_codes_stay_and_ids_and_measurements_do_not(tmp_path, read):
    table = pd.DataFrame(CODES, columns=["No", "code", "year", "region_id"]).replace(2, 99)
    table = table.assign(age=TRAIT.round(3), name=[f"p{i}" for i in range(80)], country="here")
    table.set_axis(range(101, 181)).to_csv(tmp_path / "t.csv", index_label="id")
    found = eckart.multiple_correspondence(read(tmp_path / "t.csv"))
    assert_allclose(found.scores, WHOLE.scores)
    assert (found.rows.names[0], found.variables.names[2]) == ("101", "No=99")
    assert {each.code: each.names for each in found.remarks} == {
        "identifiers": ("name",),
        "measurements": ("age",),
        "one-answer": ("country",),
    }


def test_none_is_an_answer_in_a_file_and_na_is_not(tmp_path):
    FRAME.replace({"a": {"low": "None"}, "b": {"top": "NA"}}).to_csv(tmp_path / "t", index=False)
    found = eckart.multiple_correspondence(tmp_path / "t", missing="fit")
    assert found.variables.levels[:2] == (("None", "mid", "top"), ("low", "mid", "(missing)"))


def test_new_rows(tmp_path):
    WHOLE.save(tmp_path / "model")
    loaded = eckart.load(tmp_path / "model")
    assert_allclose(loaded.transform(FRAME.iloc[:, ::-1]), WHOLE.scores)
    assert_allclose(loaded.transform(list(FRAME.iloc[3])), WHOLE.scores[3])
    assert_allclose(loaded.transform(FRAME.iloc[3]), WHOLE.scores[3])
    with pytest.raises(ValueError, match="'new', which the analysis never saw"):
        loaded.transform(FRAME.assign(c="new"))
    with pytest.raises(ValueError, match="lacks the column 'a'"):
        loaded.transform(FRAME.iloc[:, 1:])


@pytest.mark.parametrize(
    ("table", "message"),
    [(FRAME[["a"]], "needs two columns"), (FRAME[:0], "0 rows"), (["a", "b"], "shape")],
)
def test_bad_input(table, message):
    with pytest.raises(ValueError, match=message):
        eckart.multiple_correspondence(table)
