import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import eckart
from eckart.remarks import ENGLISH, remark


def indicators(n=60, p=6, seed=0):
    rng = np.random.default_rng(seed)
    return rng.standard_normal((n, 2)) @ rng.standard_normal((2, p)) + rng.standard_normal((n, p))


@pytest.fixture
def frame():
    table = pd.DataFrame(indicators(), columns=list("abcdef"), index=[f"r{i}" for i in range(60)])
    return table.assign(kind=np.where(table["a"] > 0, "high", "low"), size=[4, 6, 8] * 20)


def codes(analysis):
    return {remark.code: remark for remark in analysis.remarks}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("scale", [True, False])
def test_identities(seed, scale):
    data = indicators(seed=seed) * [1, 10, 3, 1, 0.1, 2]
    analysis = eckart.analyze(data, None, scale=scale)
    assert_allclose(analysis.correlation, np.corrcoef(data.T), atol=1e-12)
    assert_allclose(np.cov(analysis.scores.T), np.diag(analysis.eigenvalues), atol=1e-9)
    assert_allclose(analysis.variables.cosines, np.corrcoef(data.T, analysis.scores.T)[:6, 6:])
    assert_allclose(analysis.scores, analysis.transform(data), atol=1e-10)
    for points in (analysis.rows, analysis.variables):
        assert_allclose(points.cos2.sum(axis=1), 1)
        assert_allclose(points.contribution.sum(axis=0), 100)


def test_weights_equal_repeated_rows(frame):
    counts = np.random.default_rng(1).integers(0, 4, len(frame))
    options = {"supplementary": ["f", "size"], "categorical": ["kind", "size"], "k": 3}
    weighted = eckart.analyze(frame.assign(n=counts), weights="n", **options)
    repeated = eckart.analyze(frame.iloc[np.repeat(np.arange(60), counts)], **options)
    assert_allclose(weighted.loadings, repeated.loadings)
    assert_allclose(np.repeat(weighted.scores, counts, axis=0), repeated.scores)
    assert_allclose(weighted.supplementary.coordinates, repeated.supplementary.coordinates)
    for name in ("kind", "size"):
        assert_allclose(weighted.groups[name].v_test, repeated.groups[name].v_test)
        assert_allclose(weighted.groups[name].eta2, repeated.groups[name].eta2)
    numbers = frame.iloc[:, :6].to_numpy()
    assert eckart.analyze(numbers, weights=counts).bartlett.chi2 == pytest.approx(
        eckart.analyze(np.repeat(numbers, counts, axis=0)).bartlett.chi2
    )


@pytest.mark.parametrize("rotation", ["varimax", "oblimin"])
def test_units_and_order_do_not_matter(rotation):
    data, rng = indicators(), np.random.default_rng(2)
    rows, columns = rng.permutation(60), rng.permutation(6)
    units = np.array([1e-200, 1e-9, 1, 1e6, 1e12, 1e200])
    first = eckart.analyze(data, 3, rotation=rotation)
    second = eckart.analyze(((data + 50) * units)[rows][:, columns], 3, rotation=rotation)
    assert_allclose(second.rotated.loadings, first.rotated.loadings[columns], atol=1e-8)
    assert_allclose(second.rotated.scores, first.rotated.scores[rows], atol=1e-8)
    assert_allclose(second.rows.cos2, first.rows.cos2[rows], atol=1e-8)
    assert_allclose(second.kmo.per_variable, first.kmo.per_variable[columns])


@pytest.mark.parametrize("convert", [lambda f: f, pl.from_pandas, pa.Table.from_pandas])
def test_text_is_left_out_and_kept_for_plots(frame, convert, caplog):
    analysis = eckart.analyze(convert(frame.reset_index(names="who")))
    assert analysis.columns == (*"abcdef", "size")
    assert codes(analysis)["text-left-out"].names == ("kind",)
    assert "kind" in caplog.text
    assert list(analysis.origin.others["kind"]) == list(frame["kind"])
    assert list(analysis.labels) == list(frame.index)
    assert_allclose(analysis.scores, eckart.analyze(frame.drop(columns="kind").to_numpy()).scores)


def test_a_stray_word_does_not_cost_a_column(frame):
    typed = frame.assign(c=frame["c"].astype(str).mask(frame.index == "r50", "n.d."))
    with pytest.raises(ValueError, match=r"'c' holds numbers, but 'n\.d\.' at row index 50"):
        eckart.analyze(typed)
    with pytest.raises(ValueError, match="'c' holds numbers"):
        eckart.analyze(typed[["c", "a", "b"]].reset_index(drop=True))
    codes_only = frame.assign(postcode=[f"{i % 7:05}" for i in range(60)])
    assert "postcode" not in eckart.analyze(codes_only).columns


def test_lazy_frames_and_nested_labels(frame):
    wanted = eckart.analyze(frame).scores
    assert_allclose(eckart.analyze(pl.from_pandas(frame).lazy()).scores, wanted)
    nested = frame.set_index("kind", append=True)
    assert_allclose(eckart.analyze(nested).scores, wanted)
    assert list(
        eckart.analyze(nested, supplementary_rows=nested.index[2:3]).supplementary_rows
    ) == [2]


def test_nullable_and_object_columns_are_numbers(frame):
    numbers = frame.drop(columns="kind")
    odd = numbers.astype({"a": object, "b": "Float64", "size": "Int64"})
    assert_allclose(eckart.analyze(odd).scores, eckart.analyze(numbers).scores)


def test_later_changes_to_the_input_alter_nothing():
    data, weights = indicators(), np.arange(1.0, 61)
    first = eckart.analyze(data.copy(), 2, weights=weights.copy(), rotation="promax")
    second = eckart.analyze(data, 2, weights=weights, rotation="promax")
    assert_array_equal(data, indicators())
    data[:], weights[:] = 7, 1
    assert dict(second.suggested_k) == dict(first.suggested_k)
    assert_array_equal(second.intervals.loadings, first.intervals.loadings)
    assert_array_equal(second.rows.contribution, first.rows.contribution)
    assert_array_equal(second.correlation, first.correlation)


def test_rules_agree_with_pca_and_resample_only_when_read(monkeypatch):
    from eckart.solvers.choose_k import resampling

    data = indicators(200, 8)
    analysis = eckart.analyze(data)
    with monkeypatch.context() as patch:
        for name in ("parallel_analysis", "predictive_rank"):
            patch.delattr(resampling, name)
        assert "kaiser 2" in str(analysis)
    assert len(analysis.suggested_k) == 7
    for rule, count in analysis.suggested_k.items():
        k = 0.85 if rule == "85%" else rule
        assert len(eckart.pca(data, k, scale=True).components) == max(count, 1)
        assert eckart.analyze(data, k).k == max(count, 1)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_singular_matrix_names_its_dependent_columns(frame, dtype):
    data = frame.iloc[:, :6].assign(total=frame["b"] + 1e-3 * frame["e"]).astype(dtype)
    analysis = eckart.analyze(data, None, rotation="varimax")
    assert analysis.undefined["kmo"] == remark("singular", ("b", "e", "total"), part="kmo")
    assert np.isnan([analysis.kmo.overall, analysis.bartlett.chi2, analysis.bartlett.p_value]).all()
    assert "singular, since 'b', 'e', 'total'" in str(analysis)
    assert_allclose(analysis.rows.cos2.sum(axis=1), 1)
    assert np.isfinite(analysis.rotated.scores).all()
    assert np.isfinite(analysis.intervals.loadings).all()


@pytest.mark.parametrize("scale", [True, False])
def test_a_constant_column_is_named_and_has_no_effect(scale):
    data = indicators()
    plain = eckart.analyze(data, 3, scale=scale, rotation="promax")
    padded = eckart.analyze(np.insert(data, 2, 0.1, axis=1), 3, scale=scale, rotation="promax")
    assert codes(padded)["constant"].names == ("V3",)
    assert padded.bartlett.df == plain.bartlett.df
    assert padded.kmo.overall == pytest.approx(plain.kmo.overall)
    assert np.isnan(padded.kmo.per_variable[2])
    assert_allclose(padded.rotated.scores, plain.rotated.scores, atol=1e-9)
    assert_allclose(padded.variables.cos2, np.insert(plain.variables.cos2, 2, 0, axis=0))
    assert_allclose(np.delete(padded.intervals.loadings, 2, 0), plain.intervals.loadings, atol=1e-9)


def test_more_columns_than_rows_need_no_square_matrix():
    data = indicators(12, 60_000)
    analysis = eckart.analyze(data, 2, rotation="varimax")
    assert {analysis.undefined[part].code for part in ("kmo", "bartlett", "mle")} == {"few-rows"}
    assert "no more rows than columns" in str(analysis)
    assert_allclose(analysis.rows.contribution.sum(axis=0), 100)
    narrow = data[:, :300]
    assert_allclose(eckart.analyze(narrow).correlation, np.corrcoef(narrow.T), atol=1e-9)


def test_one_column_and_uncorrelated_columns():
    assert (
        eckart.analyze(indicators()[:, :1], rotation="varimax").kmo.undefined.code == "few-columns"
    )
    design = eckart.analyze([[1, 1], [1, -1], [-1, 1], [-1, -1]])
    assert design.kmo.undefined.code == "uncorrelated"
    assert design.bartlett.p_value == pytest.approx(1)


def test_dropped_rows_keep_their_places(frame):
    holed = frame.copy()
    holed.iloc[[3, 10], [0, 2]] = np.nan
    analysis = eckart.analyze(holed, 2, supplementary="kind", missing="drop")
    complete = eckart.analyze(holed.dropna(), 2, supplementary="kind")
    assert (analysis.selection.n_dropped, analysis.selection.n_missing) == (2, 4)
    assert codes(analysis)["rows-dropped"] == remark("rows-dropped", ("a", "c"), 2)
    assert np.isnan(analysis.scores[[3, 10]]).all()
    assert_allclose(
        analysis.rows.contribution[analysis.selection.active], complete.rows.contribution
    )
    assert_allclose(analysis.groups["kind"].v_test, complete.groups["kind"].v_test)
    with pytest.raises(ValueError, match="'a' has a missing value"):
        eckart.analyze(holed)


@pytest.mark.parametrize("k", [2, 0.7])
def test_fitted_cells_give_the_model_of_pca_and_nearly_the_full_answer(k):
    data = indicators(400, 8)
    holed = np.where(np.random.default_rng(1).random(data.shape) < 0.05, np.nan, data)
    analysis, full = eckart.analyze(holed, k, missing="fit"), eckart.analyze(data, k)
    assert codes(analysis)["cells-fitted"].values["count"] == np.isnan(holed).sum()
    assert_allclose(
        analysis.loadings, eckart.pca(holed, k, scale=True, missing="fit").loadings, 1e-5
    )
    assert_allclose(analysis.scores, analysis.transform(holed), atol=1e-10)
    assert analysis.kmo.overall == pytest.approx(full.kmo.overall, abs=0.02)
    assert_allclose(analysis.intervals.eigenvalues, full.intervals.eigenvalues, rtol=0.1)


def test_supplementary_rows_by_label_position_or_mask(frame):
    numbers = frame.iloc[:, :6]
    wanted = eckart.analyze(numbers.drop(["r1", "r59"]), 2).transform(numbers)
    for rows in (["r1", "r59"], [1, -1], frame.index.isin(["r1", "r59"])):
        analysis = eckart.analyze(numbers, 2, supplementary_rows=rows)
        assert_allclose(analysis.scores, wanted)
        assert list(analysis.supplementary_rows) == [1, 59]


def test_supplementary_columns_may_have_gaps(frame):
    holed = frame.assign(
        f=frame["f"].where(frame["b"] > -1), kind=frame["kind"].where(frame["c"] > -1)
    )
    analysis = eckart.analyze(holed, 2, supplementary=["f", "kind"])
    scores = pd.DataFrame(analysis.scores, frame.index)
    assert_allclose(analysis.supplementary.coordinates[0], scores.corrwith(holed["f"]))
    groups = analysis.groups["kind"]
    assert groups.categories == ("high", "low", "(missing)")
    assert_allclose(groups.coordinates, scores.groupby(holed["kind"], dropna=False).mean())


def test_years_in_a_file_are_numbers_when_named(frame, tmp_path):
    frame = frame.assign(year=1990 + (frame["a"] * 3).round().astype(int))
    frame.to_csv(tmp_path / "table.csv")
    found = eckart.analyze(tmp_path / "table.csv", supplementary="year")
    wanted = eckart.analyze(frame, supplementary="year")
    assert_allclose(found.supplementary.coordinates, wanted.supplementary.coordinates)
    assert found.origin.name.endswith("table.csv")


def test_weights_that_sum_to_one_leave_out_only_the_tests(frame):
    light = eckart.analyze(frame, supplementary="kind", weights=np.full(60, 1 / 60), ddof=0)
    assert {light.undefined[part].code for part in ("bartlett", "v-test")} == {"light-weights"}
    plain = eckart.analyze(frame, supplementary="kind", ddof=0)
    assert_allclose(light.rows.contribution, plain.rows.contribution)
    assert set(light.suggested_k) >= {"kaiser", "parallel", "cv"}
    assert all(count >= 0 for count in light.suggested_k.values())


def test_a_summary_gives_what_its_rows_give():
    data = indicators()
    rows, summary = eckart.analyze(data), eckart.analyze(eckart.moments(data))
    assert summary.bartlett.chi2 == pytest.approx(rows.bartlett.chi2)
    assert_allclose(summary.variables.contribution, rows.variables.contribution)
    assert set(summary.undefined) == {"rows", "intervals", "cv"}
    assert summary.intervals is None
    assert "only a matrix" in str(summary)


def test_saves_its_model_and_pickles(frame, tmp_path):
    analysis = eckart.analyze(frame, 2, supplementary="kind", rotation="oblimin")
    analysis.save(tmp_path / "model.npz")
    assert_allclose(eckart.load(tmp_path / "model.npz").transform(frame), analysis.rotated.scores)
    assert str(pickle.loads(pickle.dumps(analysis))) == str(analysis)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"supplementary": "z"}, "supplementary names the column 'z'"),
        ({"supplementary": [*"abcdef", "size"]}, "no column of numbers"),
        ({"supplementary_rows": ["r1", "nobody"]}, "the row 'nobody'"),
        ({"supplementary_rows": [60]}, "the row '60'"),
        ({"supplementary_rows": range(60)}, "every row is supplementary"),
        ({"categorical": "kind", "scale": False}, "needs scale=True"),
        ({"categorical": "kind", "k": "mle"}, "categorical columns"),
        ({"rotation": "equamax"}, "rotation cannot be"),
        ({"weights": [1, 2]}, "2 weights for 60 rows"),
        ({"weights": "kind"}, "'kind'"),
        ({"k": 8}, "at most 7"),
        ({"missing": "skip"}, "missing cannot be"),
    ],
)
def test_bad_arguments(frame, options, message):
    with pytest.raises(ValueError, match=message):
        eckart.analyze(frame, **options)


def test_bad_data():
    data = indicators()
    with pytest.raises(ValueError, match="no column varies"):
        eckart.analyze(np.ones((5, 3)))
    with pytest.raises(ValueError, match="need the rows"):
        eckart.analyze(eckart.moments(data), supplementary=[0])
    with pytest.raises(ValueError, match="beyond the range"):
        eckart.analyze(data * 1e200, scale=False)
    data[[2, 40], 1] = np.nan, np.inf
    with pytest.raises(ValueError, match="infinity at row index 40"):
        eckart.analyze(data, missing="drop")
    with pytest.raises(ValueError, match="every row has a missing cell, most often in 'V2'"):
        eckart.analyze(indicators() * [1, np.nan, 1, 1, 1, 1], missing="drop")


def test_every_remark_has_a_sentence():
    for code in ENGLISH:
        assert "{" not in str(remark(code, ("a",), 2))
    assert "'c7' and 992 more" in str(remark("constant", tuple(f"c{j}" for j in range(1000))))


def test_a_mask_of_supplementary_rows_is_matched_by_label():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(9, 3)), list("abcdefghi"))
    mask = pd.Series(frame.index == "b", frame.index)[::-1]
    assert eckart.analyze(frame, supplementary_rows=mask).supplementary_rows.tolist() == [1]
    panel = frame.set_index(pd.MultiIndex.from_product([list("xyz"), [2020, 2021, 2022]]))
    assert eckart.analyze(panel, supplementary_rows=[("y", 2021)]).supplementary_rows.tolist() == [
        4
    ]


def test_columns_chooses_the_variables():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(9, 4)), columns=list("abcd"))
    analysis = eckart.analyze(frame, 2, columns=["c", "a"], supplementary="d")
    assert (analysis.columns, analysis.supplementary.names) == (("c", "a"), ("d",))


@pytest.mark.parametrize("switch", ["scale", "normalize"])
def test_a_word_is_no_switch(switch):
    with pytest.raises(ValueError, match=f"{switch} cannot be 'none'"):
        eckart.analyze(np.eye(3), **{switch: "none"})
