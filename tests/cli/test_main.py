"""What every command shares."""

import json
import os
import subprocess
import sys
import warnings
from importlib.metadata import version

import numpy as np
import pytest
from running import WINE, misuse, refusal, run, start

import eckart
from eckart.cli.main import COMMANDS
from eckart.cli.printing import print_json
from eckart.messages import argument

HEAVY = {"scipy", "polars", "pandas", "numba", "sklearn", "matplotlib", "rich", "pyarrow"}


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "eckart", *map(str, arguments)]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in lines}


def fit_raising(monkeypatch, error):
    def pca(*arguments, **keywords):
        raise error

    monkeypatch.setattr(eckart, "pca", pca)


def test_help_lists_every_command_and_imports_none():
    assert all(f"  {name} " in run("--help").stdout for name in COMMANDS)
    assert not imported_by("--help") & {"numpy", *HEAVY}


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_help(name):
    assert f"eckart {name}" in run(name, "-h").stdout


def test_version():
    assert run("--version").stdout == f"eckart {version('eckart')}\n"


def test_an_unknown_command_is_bad_usage():
    assert "No such command" in misuse("fits", WINE)


def test_a_small_job_loads_numpy_alone(tmp_path):
    modules = imported_by("fit", WINE, "--scores", tmp_path / "s.csv", "--model", tmp_path / "m")
    assert "numpy" in modules
    assert not modules & HEAVY


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (MemoryError(), "the memory ran out"),
        (ModuleNotFoundError("this needs the extra 'spss'"), "the extra 'spss'"),
        (ValueError("two\nlines \x1b[2J"), "two lines \\x1b[2J"),
    ],
)
def test_a_failure_is_one_printable_line_that_names_the_file(monkeypatch, error, expected):
    fit_raising(monkeypatch, error)
    line = refusal("fit", WINE)
    assert line.startswith(f"eckart: error: {WINE}: ")
    assert expected in line


def test_an_absent_file(tmp_path):
    line = refusal("fit", tmp_path / "absent.csv")
    assert line.startswith(f"eckart: error: {tmp_path / 'absent.csv'}: ")


def test_a_short_name_is_not_mistaken_for_part_of_the_message(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "at").write_bytes(WINE.read_bytes())
    fit_raising(monkeypatch, ValueError("bad data"))
    assert refusal("fit", "at") == "eckart: error: at: bad data"


def test_a_warning_is_one_line(monkeypatch):
    pca = eckart.pca

    def warning_pca(*arguments, **keywords):
        warnings.warn(f"it did not settle: try {argument('missing', 'drop')}", stacklevel=1)
        return pca(*arguments, **keywords)

    monkeypatch.setattr(eckart, "pca", warning_pca)
    lines = run("fit", WINE).stderr.splitlines()
    assert lines[-1] == "eckart: warning: it did not settle: try --missing drop"


def test_json_is_strict(capsys):
    print_json({"a": np.array([[1, np.nan], [np.inf, 2]]), "b": np.float32(np.nan), 3: ("北", 1)})
    assert json.loads(capsys.readouterr().out, parse_constant=pytest.fail) == {
        "a": [[1, None], [None, 2]],
        "b": None,
        "3": ["北", 1],
    }


def test_a_terminal_that_is_not_utf8(tmp_path):
    path = tmp_path / "数据.csv"
    path.write_text("地区,食品,衣着\n北京,1,5\n天津,2,3\n河北,4,4\n", encoding="utf-8")
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    table, _ = (shown := start("fit", path, env=environment)).communicate()
    scores, _ = start("fit", path, "--scores", "-", env=environment).communicate()
    assert shown.returncode == 0
    assert rb"\u98df\u54c1" in table
    assert scores.decode().startswith("地区,PC1,PC2\n北京,")
