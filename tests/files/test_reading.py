"""The rules for text files. Each test runs row by row, and again in bulk with tiny batches."""

import bz2
import gzip
import io
import logging
import lzma
import sys

import numpy as np
import pytest
from table_files import force_small_batches

import eckart
from eckart.files.layout.grid import GridReader
from eckart.files.options import ReadOptions
from eckart.files.reading import open_table, read_file, read_table
from eckart.files.text import fast_path as bulk

NAN = np.nan
BODY = "p,1.5,20\nq,2.5,10\nr,4.5,40\n"
VALUES = [[1.5, 20], [2.5, 10], [4.5, 40]]
# More rows than the layout is judged from.
LONG = 1200


def said(table):
    return "\n".join(table.remarks)


@pytest.mark.parametrize(
    ("text", "remark"),
    [
        (f"name,a,b\n{BODY}", ""),
        (f"A title\n\nname,a,b\n{BODY}", "1 line above"),
        (f"Rate,100,\nSerial,7,\n,,\nname,a,b\n{BODY}", "2 lines above"),
        (f"Instrument,X\nRate,100\nDate,2020-01-01\nname,a,b\n{BODY}", "3 lines above"),
        (f"Range,0,100\nname,a,b\n{BODY}", "1 line above"),
        (f"name,a,b\n,kg,cm\n{BODY}", "'kg, cm' as part of the header"),
        (f"name,a,b\n,-,-\n{BODY}", "part of the header"),
        (f"name,a,b\n,(1),(2)\n{BODY}", "part of the header"),
        (f",Size,\nname,a,b\n{BODY}", "'Size'"),
        (f"name,a,b\n{BODY}\nSource: NBS, 2020\n", "1 line below"),
        (f"name,a,b\n{BODY}Figures are provisional,,\n", "1 line below"),
        (f"name,a,b\n{BODY}Total,8.5,70\nMean,2.83,23.3\nNote: none\n", "2 rows of totals"),
        (f"name,a,b\n合 计,8.5,70\n{BODY}", "1 row of totals"),
        (f"# made, today\nname,a,b\n{BODY[:9]}# why not\n,,\n{BODY[9:]}", "1 comment line"),
        (f"sep=,\nname,a,b\n{BODY}", ""),
        (f"name,a,b\n{BODY}".replace("\n", ",\n"), ""),
        ("name,a,b\n" + BODY.replace("\n", ",\n"), ""),
        (f"name,a,b\n{BODY}".replace("\n", "\r\r\n"), "empty rows"),
        (f"name,a,b\n{BODY}".replace(",", " , "), ""),
        (f"# name,a,b\n{BODY}".replace(",", " "), ""),
        ("name\ta\tb\np\t\t1.5\t20\nq\t2.5\t10\nr\t4.5\t\t40", ""),
        (
            "| name | a | b |\n|---|---|---|\n|p|1.5|20|\n|q|2.5|10|\n|r|4.5|40|",
            "part of the header",
        ),
        (f"a,b\n{BODY}", ""),
    ],
)
def test_what_surrounds_a_table_is_skipped_and_said(read, text, remark):
    table = read(text)
    assert (table.columns, list(table.labels)) == (("a", "b"), ["p", "q", "r"])
    np.testing.assert_array_equal(table.values, VALUES)
    assert remark in said(table) if remark else not table.remarks


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress])
def test_packed_text(read, pack):
    np.testing.assert_array_equal(read(pack(f"name,a,b\n{BODY}".encode())).values, VALUES)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_encodings(read, encoding):
    assert read(f"地区,食品,衣着\n{BODY}".encode(encoding)).columns == ("食品", "衣着")


@pytest.mark.parametrize(
    ("word", "encoding"),
    [
        *[(word, "gbk") for word in ["地区", "北京", "钙", "年份", "B区"]],
        *[(word, "cp1252") for word in ["Höhe", "µg/L", "Año", "Côte", "São Paulo"]],
    ],
)
def test_one_word_shows_the_encoding(read, word, encoding):
    text = f"name,{word},total area,Depth\n" + BODY.replace("\n", ",7.25\n")
    assert read(text.encode(encoding)).columns[0] == word


@pytest.mark.parametrize(
    ("separator", "label"),
    [
        (",", "gi|12345{}|x"),
        (",", "100231;12312{};123124"),
        (",", "0{} 01 2020"),
        (";", "1001,200{},3003,4004"),
        ("\t", "A1BG|10013042{}|a"),
        ("\t", "1001,200{},3003,4004,"),
        ("\t", "1{} 40"),
    ],
)
def test_labels_full_of_digits_do_not_set_the_separator(read, separator, label):
    rows = [["name", "a", "b"], *([label.format(i), str(i * i), "7"] for i in range(1, 5))]
    table = read("\n".join(map(separator.join, rows)))
    assert (table.columns, table.labels[0]) == (("a", "b"), label.format(1))
    assert table.values.tolist() == [[1, 7], [4, 7], [9, 7], [16, 7]]


def test_another_encoding_by_name(read):
    assert read(f"имя,рост,вес\n{BODY}".encode("cp1251"), encoding="cp1251").columns == (
        "рост",
        "вес",
    )


def test_the_encoding_may_show_late(read):
    lines = [f"r{i},{i}.5,7" for i in range(LONG)]
    lines[LONG // 2] = "北京市朝阳区,1,2"
    assert read("\n".join(["name,a,b", *lines]).encode("gbk")).labels[LONG // 2] == "北京市朝阳区"


@pytest.mark.parametrize(
    ("cell", "number"),
    [
        *[("1,234,567.5", 1234567.5), ("12,34,567", 1234567), ("1'234.5", 1234.5)],
        *[("1\u00a0234", 1234), ("1\u2009234.5", 1234.5), ("１２．５", 12.5), ("'12", 12)],
        *[("\u22123", -3), ("(1,200.5)", -1200.5), ("$ (3)", -3), ("3-", -3), ("-$3", -3)],
        *[
            ("12.5 %", 12.5),
            ("US$4", 4),
            ("4 €", 4),
            ("+.5E1", 5),
            ("0.1234567890123456789", 0.12345678901234568),
        ],
        *[(mark, NAN) for mark in ["", " ", "NA", "n/a", "?", ".", "..", "-", "#N/A", "NaN", "—"]],
    ],
)
def test_numbers_as_people_write_them(read, cell, number):
    table = read(f"a;b\n0.5;1\n{cell};2\n2.5;7\n")
    np.testing.assert_array_equal(table.values[:, 0], [0.5, number, 2.5])
    assert ("1 missing cell, in 'a'" in said(table)) == np.isnan(number)


@pytest.mark.parametrize(
    "cell", ["<5", "1_0", "10²", "1,5", "1.2.3", "--5", "inf", "1e999", "#DIV/0!", "12 kg"]
)
def test_other_text_among_numbers_stops_however_late(read, cell):
    with pytest.raises(ValueError, match=rf"t\.csv, line {LONG + 2}, column 'b': '.+' (is|does)"):
        read("a;b\n" + "1.5;2.5\n" * LONG + f"1.5;{cell}\n" + "1.5;2.5\n")


@pytest.mark.parametrize("row", ["x,1.5", "x,1.5,2,3", "x,1.5,2,", 'x,"1.5,2', "name,a,b"])
@pytest.mark.parametrize("rest", ["", "z,1,2\n"])
def test_a_broken_row_stops(read, row, rest):
    with pytest.raises(ValueError, match=f"line {LONG + 3}[:,]"):
        read('name,a,b\n"two\nlines",1,2\n' + "y,1.5,2\n" * (LONG - 1) + f"{row}\n{rest}")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,a,b\np,oops,2\nq,1.5,3\nr,2,1\n", "line 2, column 'a'"),
        ("a,b,c\n1.5,2\n1,2,3\n4,1,2\n5,5,1\n", "line 2: the row has 2 fields"),
        ("1.5,2\n1,2,7\n4,1,2\n5,5,1\n", "line 1: the row has 2 fields"),
        ("a,b\n1.5,2,3\n2.5,1,7\n", "one field more than the header"),
        ("a,b,c,d\n1.5,2\n2.5,1\n", "line 2: the row has 2 fields"),
        ('name,a,b\n"p,1,2\nq,3,4\n"r,5,6\ns,1,1\n', "line 2: a quote is not closed"),
        ('a,b\n"1,234",5\n"2,500",7\n', r"line 2, column 'a'.*read_table\(decimal="),
        ("a;b\n1.234;5\n567;7\n", 'decimal=","'),
        ("a\tb\n1.234\t5\n567\t7\n", 'decimal=","'),
        (f"name,a,b\n{BODY}Korea, South,1.5,2\n", "line 5: the row has 4 fields"),
        ("a,b\n1,2,\n4,1,7\n5,5,\n", "one field more than the header"),
        (f"name,a,b\no,<0.5,<1\n{BODY}", "line 2, column 'a': '<0.5'"),
        (f"name,a,b\no,ND,\nn,ND,ND\n{BODY}", "line 2, column 'a': 'ND'"),
        (f"name,a,b\no,#DIV/0!,#DIV/0!\n{BODY}", "line 2, column 'a'"),
        (f"name,a,b\n{BODY}o,<0.5,\n", "line 5, column 'a'"),
        ("a,b\n1,5,2,7\n2,7,1,1\n3,1,4,4\n", "line 1: .* decimal marks"),
        ("a,b\n0.5,1\n40%,2\n0.3,7\n", "line 3, column 'a': '40%'"),
        ("name,400,402,404\np,1,5,2\nq,3,1,4\n" * 2, "header comes again"),
        (
            f"name,2019,2020\n{BODY}\nname,2021,2022\n{BODY}",
            "again among the rows, as '2021, 2022'",
        ),
        (f",2019,2020\n{BODY}Imports,,\n,2017,2018\n{BODY}", "several tables"),
        ("out,2001,2002,2003\np,1,5,2\nq,3,1,4\nin,2011,2012,2013\np,1,5,2\n", "several tables"),
        ("name,2001,2002,2003\np,1,5,2\nq,3,1,4\nname,2005,2010,\np,1,5,\n", "several tables"),
        ("2001,2002,2003\n" + "1,5,2\n" * LONG + "2004,2005,2006\n3,1,4\n", "several tables"),
        ("name,400,402,404\np,1,5,2\nq,3,1,4\nname,500,502,504\np,1,5,2\n", "several tables"),
        (f"Exports,2019,2020\n{BODY}Imports,2021,2022\n{BODY}", "several tables"),
        (",2000,2005,2010\np,1,5,2\nq,3,1,4\n,2011,2012,2013\np,1,5,2\n", "several tables"),
        (f"name,a,b\no,1 kilogram,10 metres\n{BODY}", "line 2, column 'a': '1 kilogram'"),
        (f"name,a,b\no,1.5 kg,2 m\n{BODY}", "line 2, column 'a': '1.5 kg' is not a number"),
        (f",a,b\no,1 kg,2m\n{BODY}", "line 2, column 'a': '1 kg'"),
        ("a,b\n1.5 kg,2 m\n2.5,10\n4.5,40\n", "line 2, column 'a': '1.5 kg'"),
        (f"name,a,b\n{BODY}o,1.5 kg,\n", "line 5, column 'a': '1.5 kg'"),
        ("a,b\n", "no rows"),
        ("a,b\nx,y\nz,w\n", "no (column|rows) of numbers"),
    ],
)
def test_refusals_name_the_cause(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("text", "decimal", "column"),
    [
        ("a;b\n1,234;5\n2,500;7\n", ",", [1.234, 2.5]),
        ("a;b\n1,234;5\n2,500;7\n", ".", [1234, 2500]),
        ("a;b\n1.234;5,5\n567;7\n", None, [1234, 567]),
        ("a,b\n1.234,5\n567,7\n", None, [1.234, 567]),
        ("a b\n1.234 5.000\n2.500 7.125\n", None, [1.234, 2.5]),
        ("1,5 2,5\n3,5 1,0\n", None, [1.5, 3.5]),
        ("a;b\n" + "7;1\n" * LONG + "2,5;1\n", None, [7] * LONG + [2.5]),
        ("a;b\n" + "1,234;1\n" * LONG + "2,5;1\n", None, [1.234] * LONG + [2.5]),
        ("a;b\n" + "0,5;1\n" * LONG + "1.234;1\n1;1\n", None, [0.5] * LONG + [1234, 1]),
    ],
    ids=range(9),
)
def test_one_decimal_mark_for_a_file(read, text, decimal, column):
    assert read(text, decimal=decimal).values[:, 0].tolist() == column


@pytest.mark.parametrize(
    ("top", "columns"),
    [
        ("400,402,404", ("400", "402", "404")),
        ("0,1,2", ("0", "1", "2")),
        ("2010,2015,2017", ("2010", "2015", "2017")),
        ("2,3,4", ("V1", "V2", "V3")),
        ("1.5,2.5,3.75", ("V1", "V2", "V3")),
        ("x,x,", ("x", "x.1", "V3")),
    ],
)
def test_headers(read, top, columns):
    table = read(f"{top}\n3,1,5\n2,5,4\n1,3,3\n5,2,1\n4,4,2\n")
    assert table.columns == columns
    assert len(table.values) == 5 + (columns[0] == "V1")


def test_the_corner_cell_shows_a_header_of_numbers(read):
    assert read(f",107,103\n{BODY}").columns == ("107", "103")
    assert read(f"Sample ID,1,2\n{BODY}").columns == ("1", "2")
    assert read(f'"","V1","V2"\n{BODY}').columns == ("V1", "V2")


def test_group_names_tell_repeated_headings_apart(read):
    table = read(",Day,,Night,\nname,low,high,low,high\np,1,5,2,3\nq,4,7,1,1\n")
    assert table.columns == ("Day low", "Day high", "Night low", "Night high")


def test_rows_that_only_look_like_notes_or_totals_are_data(read):
    table = read(f"name,a,b\n#1,3,3\n{BODY}NA,,\nTotal,1,2\nz,,\n")
    assert list(table.labels) == ["#1", "p", "q", "r", "NA", "Total", "z"]
    assert "kept 'Total, 1, 2' as data" in said(read(f"name,a,b\n{BODY}Total,1,2\n"))


@pytest.mark.parametrize(
    "footer",
    [
        "Total (all sites),8.5,70",
        "Mean,2.83,23.3\nStd. Dev.,1.53,15.3",
        "N,3,3\nMedian,2.5,20\nMean,2.83,23.3\nSE,0.88,8.8",
        "Minimum,1.5,10\nMaximum,4.5,40\nAverage,2.83,23.3",
    ],
)
def test_a_block_of_summaries_is_skipped_whole(read, footer):
    np.testing.assert_array_equal(read(f"name,a,b\n{BODY}{footer}\n").values, VALUES)


@pytest.mark.parametrize(
    "ending",
    ["SD,0.01,0.2\nTotal,8.51,70.2", "SE,3,30\nTotal,11.5,100", "Max,2.9,24\nMean,2.85,23.5"],
)
def test_a_row_that_the_total_counts_is_data_whatever_its_name(read, ending):
    table = read(f"name,a,b\n{BODY}{ending}\n")
    assert list(table.labels) == ["p", "q", "r", ending.partition(",")[0]]


@pytest.mark.parametrize("count", [1, LONG // 3])
def test_a_category_is_not_a_summary(read, count):
    table = read(f"grade,a,b\n{BODY * count}Average,2.83,23.3\nAverage,2,30\n")
    assert len(table.values) == 3 * count + 2


def test_a_late_category_is_read_in_bulk(tmp_path, monkeypatch):
    force_small_batches(monkeypatch, 2000)
    monkeypatch.setattr(
        "eckart.files.layout.rows.RowPass._numbers", None
    )  # No row goes the slow way.
    (tmp_path / "t.csv").write_bytes(b"wind,a,b\n" + b"E,1.5,2\n" * LONG + b"N,2.5,1\n" * LONG)
    assert read_table(tmp_path / "t.csv").values.sum(axis=0).tolist() == [4 * LONG, 3 * LONG]


def test_a_state_among_the_rows_does_not_hide_a_counter(read):
    states = ["RI", "SC", "SD", "TN", "TX", "UT", "VT"]
    lines = [f"{i},{state},{i * i},0.5" for i, state in enumerate(states, 1)]
    assert read("\n".join(["n,state,a,b", *lines])).columns == ("a", "b")


def test_codes_with_leading_zeros_are_left_out(read):
    table = read("fips,wind,a\n01001,090,1.5\n36061,270,2.5\n02005,005,1\n")
    assert (table.columns, table.labels[0]) == (("wind", "a"), "01001")


def test_a_label_shows_a_header_of_numbers(read):
    table = read(f"drug,0.5,10\n{BODY}", label="drug")
    assert (table.columns, table.values.tolist()) == (("0.5", "10"), VALUES)


def test_a_total_needs_no_label(read):
    table = read("n,a,b\n" + "".join(f"{i},{i * i},0.5\n" for i in range(1, 8)) + ",140,3.5\n")
    assert (table.values.shape, table.labels[-1]) == ((7, 2), "7")
    assert "the total of the others" in said(table)


@pytest.mark.parametrize("groups", [2, LONG // 3])
@pytest.mark.parametrize("label", ["Total", "Subtotal", "East Total", "小计"])
@pytest.mark.parametrize("has_grand_total", [False, True])
def test_subtotals_are_skipped(read, groups, label, has_grand_total):
    ending = f"Grand Total,{8.5 * groups},{70 * groups}\n" * has_grand_total
    table = read("name,a,b\n" + f"{BODY}{label},8.5,70\n" * groups + ending)
    np.testing.assert_array_equal(table.values, VALUES * groups)
    assert "skipped" in said(table)
    assert "kept" not in said(table)


def test_a_total_of_subtotals_is_skipped(read):
    half = f"{BODY}Subtotal,8.5,70\n" * 2 + "Total,17,140\n"
    np.testing.assert_array_equal(read(f"name,a,b\n{half}{half}{BODY}").values, VALUES * 5)


def test_a_total_that_is_no_sum_is_data(read):
    table = read(f"name,a,b\n{BODY}Total,1,2\n{BODY}")
    assert len(table.values) == 7
    assert "look like totals: 'Total'" in said(table)
    assert len(read(f"name,a,b\n{BODY}Total,8.5,70\ns,1,7\n", transpose=True).columns) == 5


@pytest.mark.parametrize(
    "top",
    [
        "name,a,b\nunit,1000 t,100 km",
        "name,a,b\nunit,2015 USD,1/s",
        "name,a,b\nUnits,10 kPa,1 t",
        "name,a,b\nin,1000 t,100 km",
        "name,a,b\nteam,3rd,4th",
        "name,a,b\n,450 nm,600 nm",
        "name,abs,abs\nat,450 nm,600 nm",
        "Run 3\nvial,450 nm,600 nm",
    ],
)
def test_a_header_may_have_numbers_in_its_units(read, top):
    np.testing.assert_array_equal(read(f"{top}\n{BODY}").values, VALUES)


def test_a_category_named_total_loses_no_row_to_chance(read):
    scores = np.random.default_rng(0).integers(1, 6, (LONG, 3))
    kinds = ["Partial", "Summer", "Total"] * (LONG // 3)
    rows = (f"{kind},{a},{b},{c}\n" for kind, (a, b, c) in zip(kinds, scores, strict=True))
    np.testing.assert_array_equal(read("kind,a,b,c\n" + "".join(rows)).values, scores)


def test_figures_in_step_with_the_years_by_chance_are_data(read):
    people = 1950 + np.random.default_rng(0).integers(0, 4, (LONG, 3))
    assert (np.diff(people) == 1).all(axis=1).any()
    rows = (f"t{i},{a},{b},{c}\n" for i, (a, b, c) in enumerate(people))
    np.testing.assert_array_equal(read("town,2019,2020,2021\n" + "".join(rows)).values, people)


def test_a_numbered_note_is_no_quantity(read):
    assert len(read("a,b\n1.5,20\n2.5,10\n4.5,40\n2 Provisional,\n").values) == 3


def test_figures_near_the_years_above_them_are_data(read):
    rows = "p,2010,2040,2051\nq,2001,2002.5,2004\n,1,2,3\nr,2020,2019,2021\ns,1900,2500,3100\n"
    assert len(read(f",2019,2020,2021\no,5,1,7\n{rows}").values) == 6


def test_ids_counters_and_text_are_left_out(read):
    lines = [
        f"{i},{9007199254740993 + i},2020,{i}.5,{i * i},2020-01-0{i},TRUE,{i % 3}"
        for i in range(1, 8)
    ]
    text = "\n".join(["n,patientID,Year,ID,visits per year,day,ok,lines of code", *lines])
    table = read(text)
    assert table.columns == ("ID", "visits per year", "lines of code")
    assert (table.label_name, list(table.others)) == ("n", ["patientID", "Year", "day", "ok"])
    assert table.others["patientID"][1] == "9007199254740995"
    assert all(f"'{name}'" in said(table) for name in ["n", *table.others])
    assert read(text, columns="n,Year").values[-1].tolist() == [7, 2020]


def test_later_rows_settle_empty_columns_and_counters(read):
    lines = [f"{i},{i},,,,0.5" for i in range(LONG)] + [f"{LONG},5,2.5,word,,1"]
    table = read("\n".join(["n,t,late,note,never,x", *lines]))
    assert (table.columns, list(table.others)) == (("t", "late", "x"), ["note"])
    assert table.values[-1].tolist() == [5, 2.5, 1]
    assert "1 empty column: 'never'" in said(table)


def test_choosing_columns(read):
    text = "name,a,b,kind,c,d:e\np,1,2,x,3,4\nq,5,6,x,7,9\n"
    assert read(text, columns="c,a").values.tolist() == [[3, 1], [7, 5]]
    assert read(text, columns="a:c", exclude="b").columns == ("a", "c")
    assert list(read(text, exclude="kind").others) == []
    assert read(text, columns="d:e,:b").columns == ("d:e", "a", "b")
    assert read(text, exclude=["a"], label="c").labels.tolist() == ["3", "7"]
    with pytest.raises(ValueError, match="no column 'A'; did you mean 'a'"):
        read(text, columns=["b", "A"])
    with pytest.raises(ValueError, match="line 2, column 'kind'"):
        read(text, columns="a,kind")


def test_a_models_names_are_matched_exactly(read):
    assert read("b,id,a\n1,2,\n", columns=["a", "id", "b"]).values[0, 1:].tolist() == [2, 1]
    assert read("400,402,404\n1,2,3\n", columns=["404", "400"]).values.tolist() == [[3, 1]]
    assert len(read("0,1,2\n5,3,1\n", columns=["V1", "V2", "V3"]).values) == 2
    assert not read("a,b\n1,0.5\n0.5,1\n", columns=["a", "b"]).is_matrix


def test_transposing(read):
    text = (
        "gene,s1,s2,s3,length\nsex,F,M,F,\ng1,1,2,4,900\ng2,3,5,4,800\ng2,7,0,1,700\nsite,x,y,x,\n"
    )
    table = read(text, transpose=True, exclude="length,g1")
    assert (table.columns, list(table.labels)) == (("g2", "g2.1"), ["s1", "s2", "s3"])
    assert table.values.tolist() == [[3, 7], [5, 0], [4, 1]]
    assert {name: "".join(cells) for name, cells in table.others.items()} == {
        "sex": "FMF",
        "site": "xyx",
    }


@pytest.mark.parametrize(
    "text",
    [
        ",a,b,c\na,4,1,-.5\nb,1,2,.25\nc,-.5,.25,1\n",
        ",a,b,c\nc,-.5,.25,1\na,4,1,-.5\nb,1,2,.25\n",
        "a,b,c\n4,,\n1,2,\n-.5,.25,1\n",
        ",a,b,c\na,4,1,-.5\nb,,2,.25\nc,,,1\n",
        "Covariances\na 4\nb 1 2\nc -.5 .25 1\nN = 58\n",
        "a b c\n4\n1 2\n-.5 .25 1\n",
        "a b c\na 4 1 -.5\nb 2 .25\nc 1\n",
        ",1,2,3\na,4\nb,1,2\nc,-.5,.25,1\n",
    ],
)
def test_matrices_and_triangles(read, text):
    table = read(text)
    assert (table.is_matrix, table.columns) == (True, ("a", "b", "c"))
    assert table.values.tolist() == [[4, 1, -0.5], [1, 2, 0.25], [-0.5, 0.25, 1]]
    assert "covariance matrix" in said(table)
    assert read(text, exclude="b").values.tolist() == [[4, -0.5], [-0.5, 1]]


def test_what_is_not_a_matrix(read):
    assert not read("a,b\n1,0.5\n0.5,1\n", matrix=False).is_matrix
    assert not read("a,b,c\n1,5,3\n5,2,4\n3,4,1\n").is_matrix
    assert not read("a,b,c\n1,2,3\n2,4,1\n3,1,9\n").is_matrix
    assert not read("a,b,c\n0,5,3\n5,0,4\n3,4,0\n").is_matrix
    with pytest.raises(ValueError, match="row 'a', column 'c' differs from its mirror"):
        read("a,b,c\n1,.5,.3\n.5,1,.2\n.03,.2,1\n")
    with pytest.raises(ValueError, match="diagonal"):
        read(",a,b,c\na,-,,\nb,.5,-,\nc,.3,.2,-\n")
    with pytest.raises(ValueError, match="3 rows and 2 columns"):
        read(f"name,a,b\n{BODY}", matrix=True)


def test_a_matrix_larger_than_the_sample(read):
    matrix = np.eye(200) + 0.125
    text = "\n".join(" ".join(map(str, row[: i + 1])) for i, row in enumerate(matrix))
    np.testing.assert_array_equal(read(text).values, matrix)
    assert read("\n".join(",".join(map(str, row)) for row in matrix)).is_matrix


def test_a_wide_table_is_parsed_once(read, monkeypatch):
    passes = []
    tables = GridReader.tables
    monkeypatch.setattr(GridReader, "tables", lambda *given: passes.append(1) or tables(*given))
    values = np.random.default_rng(0).integers(8, 1000, (30, 50)) / 8
    read("\n".join(",".join(map(str, row)) for row in values))
    assert len(passes) == 1


@pytest.mark.parametrize("most_typed", [1000, 8000])
def test_a_wide_table(read, monkeypatch, most_typed):
    monkeypatch.setattr(bulk, "_MOST_TYPED_COLUMNS", most_typed)
    values = np.random.default_rng(0).integers(0, 1000, (4, 3000)) / 8
    rows = [[f"g{j}" for j in range(3000)], *values]
    np.testing.assert_array_equal(
        read("\n".join(",".join(map(str, row)) for row in rows)).values, values
    )


def test_standard_input_is_read_in_batches_again_and_again(monkeypatch, caplog):
    force_small_batches(monkeypatch, 100)
    text = "name,a,b,kind\n" + "".join(f"r{i},{i}.50,NA,0{i % 2}\nq{i},1,2,00\n" for i in range(30))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    file = open_table("-", ReadOptions(exclude="kind", keep=["a", "kind"]))
    assert (file.name, file.columns) == ("standard input", ("a", "b"))
    with caplog.at_level(logging.WARNING, "eckart"):
        passes = [[(batch, file.fraction_read) for batch in file.batches()] for _ in range(2)]
    assert caplog.messages == ["standard input: found 30 missing cells, in 'b'"]
    for batches, fractions in (zip(*found, strict=True) for found in passes):
        assert fractions[0] < fractions[-1] == 1
        assert [label for batch in batches for label in batch.labels][-2:] == ["r29", "q29"]
        assert (batches[0].others["a"][0], batches[0].others["kind"][0]) == ("0.50", "00")


@pytest.mark.parametrize(
    "text",
    [
        ",a,b,c\na,0,5,3\nb,5,0,4\nc,3,4,0\n",
        ",a,b,c\nc,3,4,0\na,0,5,3\nb,5,0,4\n",
        "a 0\nb 5 0\nc 3 4 0\n",
        ",a,b,c\na,,5,3\nb,,,4\nc,,,\n",
    ],
)
def test_distances_are_no_observations(read, text):
    table = read(text)
    assert (table.is_distances, table.is_matrix, table.columns) == (True, False, ("a", "b", "c"))
    assert table.values.tolist() == [[0, 5, 3], [5, 0, 4], [3, 4, 0]]
    with pytest.raises(ValueError, match=r"distances.*principal_coordinates"):
        eckart.pca(table)


def test_rows_that_are_too_long_by_doubled_tabs(read):
    lines = [f"r {i}\t{i * i}.5\t{i % 7}" for i in range(LONG)]
    for at in 0, 77, LONG - 1:
        lines[at] = lines[at].replace(".5\t", ".5\t\t")
    lines[5] = "r 5\t\t5"
    table = read("\n".join(["name\t\ta\tb", *lines]))
    assert table.values[:, 1].tolist() == [i % 7 for i in range(LONG)]
    assert (table.columns, np.isnan(table.values).sum()) == (("a", "b"), 1)


@pytest.mark.parametrize("start", ["x^", "xÚ"])
def test_lines_that_start_as_packed_data_does(read, start):
    assert (
        len(read("term,a\n" + "".join(f"{start}{i},{i * i}.5\n" for i in range(50))).values) == 50
    )


def test_a_tightly_packed_file_is_read_in_bulk(tmp_path, monkeypatch):
    monkeypatch.setattr("eckart.files.layout.grid.BULK_BYTES", 50_000)
    monkeypatch.setattr("eckart.files.layout.rows.RowPass._numbers", None)
    (tmp_path / "t.gz").write_bytes(gzip.compress(b"a,b\n" + b"1,2\n3,5\n4,4\n" * 5000))
    assert read_table(tmp_path / "t.gz", matrix=False).values.shape == (15_000, 2)


def test_a_label_that_repeats_shows_its_encoding(read):
    text = "name,a\n" + "".join(f"北京市{i},{i * i}.5\n" for i in range(30))
    assert read(text.encode("gbk")).labels[0] == "北京市0"


def test_a_sheet_of_one_column_under_a_blank_corner(tmp_path):
    (tmp_path / "t.csv").write_text(",shift\nr0,day\nr1,night\nr2,day\n")
    sheet = read_file(tmp_path / "t.csv", ReadOptions(as_text=True))
    assert sheet.others["shift"].tolist() == ["day", "night", "day"]
