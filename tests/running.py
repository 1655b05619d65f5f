"""Run the command, in this process or as a process of its own."""

import json
import subprocess
import sys
from pathlib import Path

from click.testing import CliRunner

from eckart.cli.main import main

WINE = Path(__file__).resolve().parents[1] / "examples" / "wine.csv"


def run(*arguments, status=0, stdin=None):
    """Any exception that the command lets through fails the test."""
    result = CliRunner().invoke(main, list(map(str, arguments)), stdin, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def fitted(*arguments, stdin=None):
    return json.loads(run("fit", *arguments, "--json", stdin=stdin).stdout)


def refusal(*arguments):
    """The one line of error that comes with exit status 1."""
    result = run(*arguments, status=1)
    *remarks, line = result.stderr.splitlines()
    assert all(remark.startswith("eckart: ") for remark in remarks)
    assert line.startswith("eckart: error: ")
    assert result.stdout == ""
    return line


def misuse(*arguments):
    return run(*arguments, status=2).stderr


def start(*arguments, **keywords):
    command = [sys.executable, "-m", "eckart", *map(str, arguments)]
    return subprocess.Popen(
        command, **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **keywords}
    )
