import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from eckart.sources.tables import open_rows

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(RNG.standard_normal((12, 3)).round(3), columns=list("abc"))
FRAME = FRAME.assign(kind=list("xy") * 6, w=RNG.integers(1, 4, 12))


@pytest.fixture(params=["frame", "file"])
def held(request, tmp_path):
    def hold(frame):
        frame.to_csv(tmp_path / "table.csv", index=False)
        return frame if request.param == "frame" else tmp_path / "table.csv"

    return hold


@pytest.mark.parametrize("columns", [["c", "a"], [2, 0]])
def test_columns_choose_the_variables_and_leave_the_weights(held, columns):
    rows = open_rows(held(FRAME), columns=columns, weights="w", interpret=True)
    assert rows.columns == ("c", "a")
    assert_array_equal(rows.values, FRAME[["c", "a"]])
    assert_array_equal(rows.weights, FRAME["w"])


def test_a_column_of_text_is_no_variable(held):
    with pytest.raises(ValueError, match="kind"):
        open_rows(held(FRAME), columns=["a", "kind"], interpret=True)
