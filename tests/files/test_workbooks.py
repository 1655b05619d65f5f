import datetime
import zipfile

import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from table_files import readings

from eckart.files.reading import read_table

ROWS = [["name", "a", "b"], ["p", 1.234, 20], ["q", 2.5, 10], ["r", 4.5, 0]]
VALUES = [row[1:] for row in ROWS[1:]]


def workbook(path, corner=(0, 0), **sheets):
    with xlsxwriter.Workbook(
        path, {"default_date_format": "yyyy-mm-dd", "nan_inf_to_errors": True}
    ) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for index, row in enumerate(rows):
                sheet.write_row(corner[0] + index, corner[1], row)
    return path


def test_the_only_sheet_with_data_is_found_whatever_the_extension(tmp_path):
    path = workbook(tmp_path / "t.csv", (2, 3), notes=[["Version", 2]], data=ROWS, blank=[])
    table = read_table(path)
    assert (table.values.tolist(), table.columns, list(table.labels)) == (
        VALUES,
        ("a", "b"),
        ["p", "q", "r"],
    )
    assert "read the sheet 'data'" in table.remarks[0]


def test_several_sheets_with_data_need_a_choice(tmp_path):
    path = workbook(tmp_path / "t.xlsx", one=ROWS, two=ROWS[:3])
    with pytest.raises(ValueError, match=r"'one', 'two' with read_table\(sheet="):
        read_table(path)
    with pytest.raises(ValueError, match="no sheet 'three'; it has 'one', 'two'"):
        read_table(path, sheet="three")
    assert [len(read_table(path, sheet=sheet).values) for sheet in ("two", 1)] == [2, 3]


def test_text_dates_and_truth_values(tmp_path):
    day = datetime.date(2020, 1, 31)
    rows = [
        [2019, 2020, "day", "ok"],
        [1.234, "2,5", day, True],
        [0, "-", day, False],
        [7, 1, day, True],
    ]
    table = read_table(workbook(tmp_path / "t.xlsx", data=rows))
    np.testing.assert_array_equal(table.values, [[1.234, 2.5], [0, np.nan], [7, 1]])
    assert table.columns == ("2019", "2020")
    assert (table.others["day"][0], table.others["ok"][0]) == ("2020-01-31", "TRUE")


@pytest.mark.parametrize(("cell", "shown"), [("oops", "oops"), (np.inf, "#DIV/0!"), ("5%", "5%")])
def test_a_bad_cell_is_placed(tmp_path, cell, shown):
    path = workbook(tmp_path / "t.xlsx", (2, 1), data=[*ROWS, ["s", cell, 1]])
    with pytest.raises(ValueError, match=f"sheet 'data', row 7, column 'a': '{shown}'"):
        read_table(path)


def test_open_document(tmp_path):
    def tag(name, content, attributes=""):
        return f"<{name} {attributes}>{content}</{name}>"

    def cell(value):
        kind = '"string"' if isinstance(value, str) else f'"float" office:value="{value}"'
        return tag("table:table-cell", tag("text:p", value), f"office:value-type={kind}")

    rows = "".join(tag("table:table-row", "".join(map(cell, row))) for row in ROWS)
    content = tag("office:spreadsheet", tag("table:table", rows, 'table:name="s"'))
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", content)
    assert read_table(tmp_path / "t.ods").values.tolist() == VALUES


def test_spss(tmp_path):
    import pandas as pd
    import pyreadstat

    frame = pd.DataFrame(
        {"id": [7, 5, 9], "a": [1.5, 99, 2], "b": [3, 1, np.nan], "town": list("xyx")}
    )
    pyreadstat.write_sav(frame, tmp_path / "t.sav", missing_ranges={"a": [99]})
    table = read_table(tmp_path / "t.sav")
    np.testing.assert_array_equal(table.values, [[1.5, 3], [np.nan, 1], [2, np.nan]])
    assert (list(table.labels), list(table.others["town"])) == (["7", "5", "9"], ["x", "y", "x"])


def test_a_merged_cell_belongs_to_each_of_its_rows(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        for index, row in enumerate(ROWS):
            sheet.write_row(2 + index, 1, row)
        sheet.write(2, 4, "zone")
        sheet.merge_range(3, 4, 4, 4, "hills")
    assert list(read_table(tmp_path / "t.xlsx").others["zone"]) == ["hills", "hills", ""]


def test_what_stata_and_spss_add_to_a_table(tmp_path):
    frame = pd.DataFrame(readings(8, 3), columns=list("abc"))
    months = pd.date_range("2019-11-01", periods=8, freq="MS")
    mixed = frame.assign(ym=months, soil=pd.Categorical(["clay", "sand"] * 4))
    mixed.to_stata(tmp_path / "t.dta", convert_dates={"ym": "tm"}, write_index=False)
    table = read_table(tmp_path / "t.dta")
    assert table.others["ym"][:3].tolist() == ["2019m11", "2019m12", "2020m1"]
    assert (table.remarks[-1].code, table.remarks[-1].names) == ("coded-columns", ("soil",))
    frame.loc[2, "a"] = frame.loc[5, "b"] = None
    text = frame.assign(**{"filter_$": [0, 1] * 4}).to_csv(index=False, na_rep="#NULL!")
    (tmp_path / "t.csv").write_text(text.replace("#NULL!", ".a", 1))
    np.testing.assert_array_equal(read_table(tmp_path / "t.csv").values, frame)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("<table><tr><td>1</td></tr></table>", "web page.*save it as .xlsx"),
        ('"name,a,b"\n"p,1,2"\n"q,3,5"\n', "whole row in one cell"),
    ],
)
def test_text_that_is_named_as_a_workbook(tmp_path, text, cause):
    (tmp_path / "t.xls").write_text(text)
    with pytest.raises(ValueError, match=cause):
        read_table(tmp_path / "t.xls")
