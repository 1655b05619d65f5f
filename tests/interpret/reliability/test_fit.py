import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from reference import expected, reference_file
from surveys import AGREEMENT, in_words, survey

import eckart

ITEMS = survey()[["a1", "a2", "a3", "a4"]]


def alpha(frame):
    p = frame.shape[1]
    return p / (p - 1) * (1 - frame.var().sum() / frame.sum(axis=1).var())


def test_rs_answers_on_bfi():
    answers = expected("bfi")
    wanted, frame = answers["reliability"], pd.read_csv(reference_file("bfi"))
    frame = frame.dropna(subset=answers["columns"])
    found = eckart.reliability(frame, columns=wanted["items"], reverse=wanted["reversed"])
    for name in "alpha", "alpha_if_dropped", "item_rest":
        assert_allclose(getattr(found, name), wanted[name], rtol=1e-10)
    assert found.omega == pytest.approx(wanted["omega"], abs=1e-5)


def test_the_definitions():
    found, turned = eckart.reliability(ITEMS, reverse="a4"), ITEMS.assign(a4=6 - ITEMS["a4"])
    assert found.alpha == pytest.approx(alpha(turned))
    assert found.standardized_alpha == pytest.approx(alpha(turned / turned.std()))
    assert_allclose(found.alpha_if_dropped, [alpha(turned.drop(columns=name)) for name in turned])
    rests = [turned[name].corr(turned.drop(columns=name).sum(axis=1)) for name in turned]
    assert_allclose(found.item_rest, rests)
    assert_allclose(found.scores, turned.sum(axis=1))
    assert not found.remarks


def test_omega_of_a_known_factor():
    loadings = np.array([0.9, 0.7, -0.5, 0.4])
    matrix = np.outer(loadings, loadings) + np.diag(1 - loadings**2)
    found = eckart.reliability(eckart.from_matrix(matrix), reverse=2)
    assert found.omega == pytest.approx(2.5**2 / (2.5**2 + (1 - loadings**2).sum()))


def test_an_item_that_was_not_reversed_is_named():
    (remark,) = eckart.reliability(ITEMS).remarks
    assert (remark.code, remark.names) == ("items-opposed", ("a4",))


def test_an_item_with_one_answer_is_named_and_has_no_part():
    found = eckart.reliability(ITEMS.assign(same=3), reverse="a4")
    wanted = eckart.reliability(ITEMS, reverse="a4")
    assert [(r.code, r.names) for r in found.remarks] == [("constant", ("same",))]
    assert (found.alpha, found.omega) == pytest.approx((wanted.alpha, wanted.omega))
    assert_allclose(found.alpha_if_dropped, [*wanted.alpha_if_dropped, wanted.alpha])


def test_two_items_or_copies_have_an_alpha_but_no_omega():
    for names in ["a1", "a2"], ["a1", "a2", "a1"]:
        found = eckart.reliability(ITEMS[names].to_numpy())
        assert found.alpha == pytest.approx(alpha(ITEMS[names]))
        assert np.isnan(found.omega)
        assert "omega" not in str(found)


def test_an_answer_that_nobody_gave_is_still_an_end_of_the_scale():
    items = ITEMS.clip(upper=4)
    found = eckart.reliability(in_words(items), reverse="a4", answers=AGREEMENT)
    assert_allclose(found.scores, items.assign(a4=6 - items["a4"]).sum(axis=1))


@pytest.mark.parametrize("missing", ["drop", "fit", "pairwise"])
def test_missing_cells(missing):
    gappy = ITEMS.mask(np.random.default_rng(0).random(ITEMS.shape) < 0.05)
    found = eckart.reliability(gappy, reverse="a4", missing=missing)
    assert found.alpha == pytest.approx(eckart.reliability(ITEMS, reverse="a4").alpha, abs=0.02)
    assert (np.isnan(found.scores) == gappy.isna().any(axis=1)).all()


@pytest.mark.parametrize(
    ("items", "reverse", "message"),
    [
        (ITEMS, "a9", "reverse names the column 'a9'"),
        (ITEMS.assign(town=["a", "b"] * 200), "town", "which is not an item"),
        (ITEMS[["a1"]].assign(same=1), (), "at least two items that vary"),
    ],
)
def test_refusals(items, reverse, message):
    with pytest.raises(ValueError, match=message):
        eckart.reliability(items, reverse=reverse)
