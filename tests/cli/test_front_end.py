import click
import pytest

from eckart.cli.front_end import CommandLine
from eckart.cli.main import main
from eckart.messages import FrontEnd


@pytest.fixture
def fit():
    ctx = click.Context(main)
    ctx.invoked_subcommand = "fit"
    return CommandLine(ctx)


@pytest.mark.parametrize(
    ("argument", "python", "command"),
    [
        (("missing", "drop"), 'missing="drop"', "--missing drop"),
        (("scale", True), "scale=True", "--scale"),
        (("center", False), "center=False", "--no-center"),
        (("alpha", 0.5), "alpha=0.5", "--alpha 0.5"),
        (("nonzeros",), "nonzeros", "--nonzeros"),
        (("k", 30), "k=30", "-k 30"),
        (("n_rows",), "n_rows", "--rows"),
        (("seed", 1), "seed=1", "seed=1"),
    ],
)
def test_each_caller_is_told_what_to_type(fit, argument, python, command):
    assert (FrontEnd().argument(*argument), fit.argument(*argument)) == (python, command)


def test_the_command_counts_rows_from_1(fit):
    assert (FrontEnd().row(0), fit.row(0)) == ("at row index 0", "in data row 1")


def test_the_users_own_text_stays(tmp_path):
    from click.testing import CliRunner

    path = tmp_path / "k=3 alpha=1.csv"
    path.write_text("scale=True,b\n1,2\n,5\n4,4\n")
    said = CliRunner().invoke(main, ["fit", str(path), "--missing", "refuse"]).stderr
    assert f"{path}: column 'scale=True' has a missing value in data row 2: pass --missing" in said
