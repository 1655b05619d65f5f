import numpy as np
import pandas as pd
import pytest
from table_files import readings

import eckart
from eckart.files.in_memory import judge_columns
from eckart.labels import RowLabels, naming


def judged(frame):
    numbers = frame.select_dtypes("number")
    others = {
        name: frame[name].to_numpy(object, na_value=None) for name in frame if name not in numbers
    }
    index = naming(RowLabels.of(frame.index))
    return judge_columns(tuple(frame.columns), numbers.to_numpy(float), others, index)


def frame_of(**first):
    return pd.DataFrame(first | dict(zip("abc", readings(12, 3).T, strict=True)))


TOWNS = np.repeat(list("pqrs"), 3)
FRAMES = {
    "plain": frame_of(),
    "id": frame_of(id=np.arange(12) * 7),
    "counter and name": frame_of(n=np.arange(1, 13), name=list("klmnopqrstuv")),
    "time": frame_of(Time=np.arange(12) / 4 + 0.125),
    "dose": frame_of(dose=np.arange(12) / 4),
    "panel": frame_of(town=TOWNS, wave=[2001, 2002, 2003] * 4),
    "merged": frame_of(town=np.where(np.arange(12) % 3, None, TOWNS), wave=[2001, 2002, 2003] * 4),
    "empty": frame_of(nothing=np.nan),
}


@pytest.mark.parametrize("name", FRAMES)
def test_a_frame_is_judged_as_its_file_is(tmp_path, name):
    FRAMES[name].to_csv(tmp_path / "t.csv", index=False)
    table, found = eckart.read_table(tmp_path / "t.csv"), judged(FRAMES[name])
    numeric = FRAMES[name].select_dtypes("number").columns
    assert tuple(numeric.drop(list(found.left_out))) == table.columns
    assert (found.row_labels and found.row_labels.texts) == (
        table.row_labels and table.row_labels.texts
    )


def test_an_index_takes_part_in_a_panel():
    found = judged(FRAMES["panel"].set_index("town"))
    assert (found.left_out, found.row_labels.headings) == (("wave",), ("town", "wave"))
    assert found.remarks[0].endswith("columns=... brings it back")


def test_matrices_and_codes():
    frame = frame_of()
    np.testing.assert_allclose(judged(frame.corr()).matrix.values, frame.corr())
    assert judged(1 - frame.corr()).matrix.is_distances
    frame.loc[[2, 7], "b"] = -999
    with pytest.raises(ValueError, match=r"-999 stands 2 times in 'b'.*NaN"):
        judged(frame)


GRADES = [4, 2, 4, 3, 3, 0, 5, 5, 3, 1, 4, 2]


@pytest.mark.parametrize(
    ("heading", "cells", "is_id"),
    [
        ("Index", GRADES, False),
        ("no", GRADES, False),
        ("sales to date", GRADES, False),
        ("visit date", GRADES, True),
        ("index", [7, 90, 3, 41, 8, 15, 62, 0, 33, 21, 5, 77], True),
        ("index", [0, 1, 2, 3] * 3, True),
        ("No", np.repeat([1, 2, 3], 4), True),
    ],
)
def test_a_heading_of_two_meanings_is_judged_by_its_numbers(tmp_path, heading, cells, is_id):
    frame = frame_of().assign(**{heading: cells})
    frame.to_csv(tmp_path / "t.csv", index=False)
    assert (heading in judged(frame).left_out) == is_id
    assert (heading not in eckart.read_table(tmp_path / "t.csv").columns) == is_id


def test_nothing_is_said_of_leaving_out_the_periods_of_a_ranking(caplog):
    caplog.set_level("INFO", "eckart")
    eckart.rank(FRAMES["panel"])
    assert "'wave'" in caplog.text
    caplog.clear()
    eckart.rank(FRAMES["panel"], within="wave")
    assert "'wave'" not in caplog.text
