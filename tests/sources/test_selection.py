import numpy as np
import pytest

import eckart
from eckart.sources.tables import open_rows


@pytest.fixture
def gappy():
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((60, 1)) + 0.5 * rng.standard_normal((60, 5))
    rows[[3, 8]], rows[5, 1] = np.nan, np.nan
    return rows


@pytest.mark.parametrize(
    "fit", [eckart.analyze, eckart.rank, eckart.factor_analysis, eckart.kernel_pca, eckart.monitor]
)
def test_a_row_without_a_cell_is_left_out_and_not_estimated(gappy, fit):
    said = [
        remark
        for remark in fit(gappy, 1, missing="fit").remarks
        if "missing" in str(remark).lower()
    ]
    assert list(map(str, said)) == [
        "Rows left out, since all their cells are missing: 2.",
        "Missing cells estimated from the rest of their rows: 1 (in 'V2').",
    ]


def test_empty_rows_are_no_weights_in_a_report(gappy, tmp_path):
    eckart.analyze(gappy, 1, missing="fit").save_report(tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "60 rows, of which 58" in page
    assert "weights=" not in page


def test_a_table_without_a_cell_is_refused():
    with pytest.raises(ValueError, match="no row has an observed value"):
        _ = open_rows(np.full((4, 2), np.nan), missing="fit").selection
