import ast
import re
from pathlib import Path
from string import Formatter

import pandas as pd
import pytest
from reference import shared_path
from running import WINE, run

import eckart.present
from eckart.files.remarks import file_remark
from eckart.present.language import Wording, catalogue
from eckart.present.report.subject import PARTS
from eckart.remarks import remark

NODES = [
    node
    for path in Path(eckart.present.__file__).parent.rglob("*.py")
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
]
# The interactive page has phrases in its templates too.
IN_TEMPLATES = [
    phrase
    for path in Path(eckart.present.__file__).parent.glob("templates/explore/*.html")
    for phrase in re.findall(r'say\("([^"]+)"', path.read_text(encoding="utf-8"))
]


def places(phrase):
    return {(name, form) for _, name, form, _ in Formatter().parse(phrase) if name}


def literals(node):
    """The strings that an expression can be."""
    if isinstance(node, ast.IfExp):
        return literals(node.body) + literals(node.orelse)
    return [node.value] if isinstance(node, ast.Constant) else []


def test_every_phrase_has_a_translation():
    phrases = [*PARTS.values(), *IN_TEMPLATES]
    for node in NODES:
        if isinstance(node, ast.Call) and ast.unparse(node.func).endswith(("say", "(lang)")):
            phrases += literals(node.args[0])
        elif isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "phrase":
            phrases += literals(node.value)
    assert len(phrases) > 150
    assert [phrase for phrase in phrases if phrase not in catalogue("zh")] == []


def test_every_translation_is_used_and_has_its_phrases_places():
    written = {node.value for node in NODES if isinstance(node, ast.Constant)} | {
        "Contents",
        "Factor",
        *IN_TEMPLATES,
    }
    assert [phrase for phrase in catalogue("zh") if phrase not in written] == []
    assert [a for a, b in catalogue("zh").items() if places(a) != places(b)] == []


def test_lists_read_as_sentences():
    assert [Wording().listed("abcde"[:n], 4) for n in (1, 2, 4, 5)] == [
        "a",
        "a and b",
        "a, b, c and d",
        "a, b, c and 2 more",
    ]
    assert Wording("zh").listed("甲乙丙") == "甲、乙和丙"


def test_braces_in_a_users_text_stay():
    assert "{a}和{0}" in Wording("zh").sentence(remark("constant", ("{a}", "{0}")))
    assert "{1}" in Wording("zh").sentence(file_remark("titles-skipped", ["{1}"]))


@pytest.mark.parametrize(
    "name",
    [
        "air_pollution.dat",
        "chicken_bones_correlation.dat",
        "china_trade.txt",
        "provinces_long.csv",
        "water_treatment.data",
        "world_2023.csv",
        "yearbook_gdp.xls",
    ],
)
def test_the_readers_remarks_on_real_files_are_translated(name):
    remarks = eckart.read_table(shared_path("data", "tables", name)).remarks
    assert remarks
    assert [text for text in remarks if not Wording("zh").sentence(text).endswith("。")] == []


@pytest.mark.parametrize(
    "options",
    [
        ["--rotation", "promax", "--missing", "pairwise", "--intervals", "--groups", "tidy"],
        ["--like", "spss", "--set-aside-outliers", "--weights", "relaxed"],
        ["--step", "log", "--scale-by", "pareto"],
        ["--method", "paf", "--correlation", "polychoric", "--supplementary", "tidy", "-k", "6"],
    ],
)
def test_a_chinese_report_has_no_english_sentence(options, tmp_path):
    table = pd.read_csv(Path(WINE).with_name("survey.csv")).fillna({"relaxed": 1})
    table.assign(same=1, note="x").to_csv(tmp_path / "t.csv", index=False)
    run("report", tmp_path / "t.csv", "-o", tmp_path / "t.html", "--lang", "zh", *options)
    page = (tmp_path / "t.html").read_text(encoding="utf-8")
    text = re.sub(r"(?s)<(style|pre)\b.*?</\1>|<[^>]*>", "|", page)
    assert re.findall(r"[A-Za-z]{2,} [a-z]{2,} [a-z]{2,}", text) == []
