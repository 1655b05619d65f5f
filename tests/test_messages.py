import pickle

import pytest

from eckart.messages import Remark, filled


def test_a_remark_is_a_sentence_with_its_parts():
    template = "Left out {count: row} for {names}, as {cell!r}: pass {@missing=fit} or {@scale}."
    remark = Remark("dropped", template, count=1200, names=("a", "b"), cell="\x1b")
    assert remark == "Left out 1,200 rows for 'a', 'b', as '\\x1b': pass missing=\"fit\" or scale."
    again = pickle.loads(pickle.dumps(remark))
    assert (again, again.code, again.names) == (remark, "dropped", ("a", "b"))


def test_a_users_braces_stay_text():
    assert Remark("x", "{names}", names=("{@k}",)) == "'{@k}'"


def test_a_template_from_a_file_reaches_nothing_but_its_values():
    with pytest.raises(KeyError):
        filled("{name.__class__}", {"name": "a"})
    assert len(filled("{name:99999999999}", {"name": "a"})) < 10_000
