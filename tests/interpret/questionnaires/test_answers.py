import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from running import run
from scipy.stats import pearsonr
from surveys import AGREEMENT, in_words, survey

import eckart

NUMBERS = survey().astype(float)
NUMBERS.iloc[3, 1] = np.nan
WORDS = in_words(NUMBERS)
WANTED = eckart.factor_analysis(NUMBERS, 2, missing="drop")


def in_polars(frame, dtype):
    cells = {name: [c if isinstance(c, str) else None for c in frame[name]] for name in frame}
    return pl.DataFrame(cells, dict.fromkeys(cells, dtype))


@pytest.mark.parametrize(
    ("frame", "answers"),
    [
        (WORDS.astype(pd.CategoricalDtype(AGREEMENT, ordered=True)), None),
        (NUMBERS.astype(pd.CategoricalDtype([1.0, 2.0, 3.0, 4.0, 5.0], ordered=True)), None),
        (WORDS.astype("category"), AGREEMENT),
        (WORDS.set_axis(range(10), axis=1), AGREEMENT),
        (WORDS.assign(x=NUMBERS["x"], town=["here", "there"] * 200), AGREEMENT),
        (WORDS.map(lambda word: f" {word.upper()}", na_action="ignore"), AGREEMENT),
        (WORDS, dict.fromkeys(WORDS, AGREEMENT)),
        (WORDS.assign(z=NUMBERS["z"].map(dict(enumerate("?vwxyz")))), [list("vwxyz"), AGREEMENT]),
        (in_polars(WORDS, pl.Enum(AGREEMENT)), None),
        (in_polars(WORDS, pl.String), AGREEMENT),
        (in_polars(WORDS, pl.String).to_arrow(), AGREEMENT),
    ],
)
def test_answers_count_as_their_places(frame, answers, tmp_path):
    before = str(frame)
    model = eckart.factor_analysis(frame, 2, answers=answers, missing="drop")
    assert str(frame) == before
    assert_allclose(model.loadings, WANTED.loadings, atol=1e-9)
    assert_allclose(model.mean, WANTED.mean)
    model.save(tmp_path / "model")
    scores = eckart.load(tmp_path / "model").transform(frame)
    assert type(scores) is type(frame)
    assert_allclose(np.c_[scores["F1"], scores["F2"]], WANTED.transform(NUMBERS), atol=1e-9)


def test_analyze_takes_ordered_categories_where_there_is_nothing_else():
    ordered = WORDS.astype(pd.CategoricalDtype(AGREEMENT, ordered=True))
    found, wanted = (eckart.analyze(frame, missing="drop") for frame in (ordered, NUMBERS))
    assert_allclose(found.eigenvalues, wanted.eigenvalues)
    assert eckart.analyze(NUMBERS.assign(z=ordered["z"]), missing="drop").columns[-1] == "x"


@pytest.mark.parametrize("numeric", [[], ["z"]])
def test_a_file_of_answers(numeric, tmp_path):
    WORDS.assign(**NUMBERS[numeric]).to_csv(path := tmp_path / "survey.csv", index=False)
    model = eckart.factor_analysis(path, 2, answers=AGREEMENT, missing="drop", columns=list(WORDS))
    assert_allclose(model.loadings, WANTED.loadings, atol=1e-9)
    assert_allclose(model.transform(path), WANTED.transform(NUMBERS), atol=1e-9)


@pytest.mark.parametrize(
    ("frame", "answers", "message"),
    [
        (WORDS, AGREEMENT[:-1], "column 'a1' has 'strongly agree' at row index"),
        (WORDS, ["no", "yes"], "no column of text holds the answers 'no', 'yes'"),
        (WORDS, ["agree", "Agree"], "two or more different answers"),
        (WORDS, "agree", "two or more different answers"),
        (WORDS, {"q": AGREEMENT}, "names the column 'q'"),
        (WORDS, None, "give their order with answers"),
        (WORDS.astype("category"), None, "give their order with answers"),
    ],
)
def test_refusals(frame, answers, message):
    with pytest.raises(ValueError, match=message):
        eckart.factor_analysis(frame, 2, answers=answers, missing="drop")


@pytest.mark.parametrize("rotation", [None, "varimax"])
def test_an_analysis_scores_new_words_as_it_did_the_fitted_ones(rotation, tmp_path):
    analysis = eckart.analyze(WORDS, 2, answers=AGREEMENT, rotation=rotation, missing="drop")
    wanted = eckart.analyze(NUMBERS, 2, rotation=rotation, missing="drop").transform(NUMBERS)
    assert_allclose(analysis.transform(WORDS[:2]), wanted[:2])
    model, words, scores = (tmp_path / name for name in ("model.npz", "words.csv", "scores.csv"))
    analysis.save(model)
    assert_allclose(eckart.load(model).transform(WORDS), wanted)
    WORDS[4:].to_csv(words, index=False)
    run("transform", model, words, "-o", scores)
    assert_allclose(pd.read_csv(scores), wanted[4:])


def test_words_are_not_left_out_for_the_few_numbers_beside_them():
    beside = dict(zip(("age", "height", "pay"), NUMBERS.dropna(axis=1).to_numpy().T, strict=False))
    with pytest.raises(ValueError, match=r"text answers \(.*'neutral'.*give their order"):
        eckart.factor_analysis(WORDS.assign(**beside), 1)


def test_columns_that_lack_the_items_answers_are_named_and_can_be_tested_instead():
    rng, items = np.random.default_rng(0), NUMBERS.dropna()
    people = pd.DataFrame({"age": 30 + 4 * items["x"], "sex": rng.integers(1, 3, len(items))})
    people["age"] += rng.integers(0, 20, len(items))
    assert [r.code for r in WANTED.remarks] == ["rows-dropped"]
    (remark,) = eckart.factor_analysis(items.join(people), 2).remarks
    assert (remark.code, remark.names) == ("other-scale", ("age", "sex"))

    named = eckart.factor_analysis(items.join(people), 2, supplementary=["age", "sex"])
    sheet = people.rename(index="p{}".format)[::-1]
    joined = eckart.factor_analysis(items.rename(index="p{}".format), 2, meta=sheet)
    wanted = [[pearsonr(people[c], f) for f in WANTED.transform(items).T.values] for c in people]
    for model in (named, joined):
        assert_allclose(model.loadings, WANTED.loadings, atol=1e-9)
        assert_allclose(model.associations.strength, np.array(wanted)[..., 0] ** 2)
        assert_allclose(model.associations.p_value, np.array(wanted)[..., 1], rtol=1e-6)
