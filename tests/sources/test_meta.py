import numpy as np
import pandas as pd
import polars as pl
import pytest

import eckart
from eckart.sources.tables import open_rows

NAMES = [f"s{i}" for i in range(6)]
TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(6, 3)), NAMES, list("abc"))
SHEET = pd.DataFrame({"arm": list("xyxyxy"), "id": NAMES, "dose": [1.5, 2, 3, 4, np.nan, 6]})


@pytest.mark.parametrize("form", ["index", "column", "polars", "csv", "xlsx"])
def test_a_sheet_in_another_order_is_joined_by_label(form, tmp_path):
    sheet = SHEET[::-1]
    if form in ("csv", "xlsx"):
        meta = tmp_path / f"sheet.{form}"
        (sheet.to_csv if form == "csv" else sheet.to_excel)(meta, index=False)
    else:
        forms = {"index": sheet.set_index("id"), "polars": pl.DataFrame(sheet.to_dict("list"))}
        meta = forms.get(form, sheet)
    rows = open_rows(TABLE, meta=meta)
    assert (rows.origin.meta, rows.remarks) == (("arm", "dose"), ())
    assert rows.column("arm").tolist() == list("xyxyxy")
    np.testing.assert_array_equal(rows.column("dose"), SHEET.dose)


def test_rows_that_do_not_match_are_named(caplog):
    analysis = eckart.analyze(TABLE, 2, meta=SHEET.replace("s2", "S2"), supplementary="arm")
    assert [(remark.code, remark.names) for remark in analysis.remarks] == [
        ("meta-lacks-rows", ("s2",)),
        ("meta-extra-rows", ("S2",)),
    ]
    assert "'s2'" in caplog.text
    assert analysis.groups["arm"].categories == ("x", "y", "(missing)")


def test_several_label_columns_and_numbered_rows_are_matched():
    index = pd.MultiIndex.from_product(
        [["north", "south"], [2020, 2021, 2022]], names=["region", "year"]
    )
    sheet = index.to_frame(index=False).assign(rain=range(6))[::-1]
    assert open_rows(TABLE.set_index(index), meta=sheet).column("rain").tolist() == [*range(6)]
    numbered = pd.DataFrame({"rain": [2, 1, 0, 3, 4, 5], "no": [13, 12, 11, 14, 15, 16]})
    rows = open_rows(TABLE.set_axis(range(11, 17)), meta=numbered)
    assert rows.column("rain").tolist() == [*range(6)]


def test_the_obs_of_cells_is_a_sheet():
    anndata = pytest.importorskip("anndata")
    cells = anndata.AnnData(TABLE.to_numpy(), obs=SHEET.set_index("id").rename_axis(None))
    analysis = eckart.analyze(cells, 2, supplementary="arm")
    assert analysis.associations.names == ("arm", "dose")


@pytest.mark.parametrize(
    ("table", "meta", "message"),
    [
        (TABLE, pd.concat([SHEET, SHEET[:1]]), "'s0' twice"),
        (TABLE.T, SHEET, "transpose the table"),
        (TABLE, SHEET.drop(columns="id"), "none of the rows 's0'"),
        (TABLE.to_numpy(), SHEET.set_index("id"), "the rows have no labels"),
        (TABLE, [1, 2], "a frame or a file's path"),
        (eckart.moments(TABLE), SHEET, "a matrix has none"),
    ],
)
def test_a_sheet_that_cannot_be_joined_is_refused(table, meta, message):
    with pytest.raises(ValueError, match=message):
        eckart.analyze(table, meta=meta)
