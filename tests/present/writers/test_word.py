import docx
import numpy as np
import pandas as pd
import pytest
from docx.oxml.ns import qn
from running import WINE, run

import eckart
from eckart.present.page import Heading, Page, Picture, Section
from eckart.present.saving import save_page
from eckart.results.grid import Grid


def cells(table):
    return [[cell.text for cell in row.cells] for row in table.rows]


def written(path, *parts):
    save_page(Page("Title", "Subtitle", [Section("Part", parts)]), path / "page.docx")
    return docx.Document(path / "page.docx")


def test_a_table_is_real_and_has_three_lines(tmp_path):
    grid = Grid("Sizes", ["x", "y"], ["a", "b"], [[1.5, None], [-0.25, "word"]], ".2f", "row")
    document = written(tmp_path, grid)
    (table,) = document.tables
    assert cells(table) == [["row", "a", "b"], ["x", "1.50", ""], ["y", "-0.25", "word"]]
    assert [rule.tag for rule in table._tbl.xpath(".//w:tblBorders/*")] == [
        qn("w:top"),
        qn("w:bottom"),
    ]
    assert [len(row._tr.xpath(".//w:tcBorders/w:bottom")) for row in table.rows] == [3, 0, 0]
    (caption,) = (p for p in document.paragraphs if p.style.name == "Caption")
    assert "".join(caption._p.xpath(".//w:t/text()")) == "Table 1  Sizes"


def test_a_wide_table_goes_on_below_with_its_labels(tmp_path):
    values, names = (
        np.arange(36.0).reshape(2, 18),
        [Heading(f"g{j // 6}", f"c{j}") for j in range(18)],
    )
    parts = [cells(table) for table in written(tmp_path, Grid("", "xy", names, values)).tables]
    assert len(parts) > 1
    assert [[line[0] for line in part[2:]] for part in parts] == [["x", "y"]] * len(parts)
    assert [group for part in parts for group in part[0][1:]] == [name.group for name in names]
    assert (
        np.hstack([np.array(part)[2:, 1:] for part in parts]).astype(float).tolist()
        == values.tolist()
    )


def test_users_text_stays_text(tmp_path):
    name = '</w:t><w:br/>&amp; "=A1" 中文'
    document = written(tmp_path, name, Grid(name, [name, "\x00\ufffe"], [name], [[name], [1.0]]))
    assert cells(document.tables[0]) == [["", name], [name, name], ["\\x00\\ufffe", "1.0000"]]
    assert name in [paragraph.text for paragraph in document.paragraphs]


@pytest.mark.parametrize(
    ("command", "heading", "least_tables"),
    [
        (["report", WINE, "-o"], "What was found", 3),
        (["report", WINE, "--method", "paf", "--lang", "zh", "-o"], "主要结论", 3),
        (["rank", WINE, "--no-intervals", "--lang", "zh", "--report"], "主要结论", 3),
        # So many rows' predictions are left to the workbook.
        (["regress", WINE, "--response", "alcohol", "--report"], "Summary", 2),
    ],
)
def test_every_command_writes_word(tmp_path, command, heading, least_tables):
    run(*command, tmp_path / "report.docx")
    document = docx.Document(tmp_path / "report.docx")
    assert heading in [p.text for p in document.paragraphs if p.style.name == "Heading 1"]
    assert len(document.tables) >= least_tables
    assert len(document.inline_shapes) > 1


def test_a_charts_report_is_word_too(tmp_path):
    rows = pd.read_csv(WINE)
    eckart.monitor(rows[:59], 3).check(rows[50:70]).save_report(tmp_path / "chart.docx")
    assert len(docx.Document(tmp_path / "chart.docx").inline_shapes) > 1


def test_the_variance_explained_stays_in_one_piece(tmp_path):
    eckart.factor_analysis(WINE, 3, rotation="varimax").save_report(tmp_path / "r.docx")
    tables = docx.Document(tmp_path / "r.docx").tables
    (variance,) = [table for table in tables if "Rotation Sums" in table._tbl.xml]
    assert len(variance.columns) == 10


def test_the_columns_under_one_heading_stay_together_and_later_pieces_say_so(tmp_path):
    names = [Heading(f"g{j // 4}", f"c{j}") for j in range(16)]
    document = written(tmp_path, Grid("", "xy", names, np.full((2, 16), 10.0)))
    assert [len(table.columns) for table in document.tables] == [9, 9]
    assert "Table 1 (continued)" in [paragraph.text for paragraph in document.paragraphs]


def test_a_figure_keeps_labels_that_are_longer_than_its_margins(tmp_path):
    def with_label(length):
        picture = Picture("", lambda ax: ax.set_yticks([0.5], ["m" * length]), (1, 1))
        (shape,) = written(tmp_path, picture).inline_shapes
        return shape.width.inches

    short, middle, long = map(with_label, (10, 20, 40))
    assert long - middle == pytest.approx(2 * (middle - short), rel=0.05)
