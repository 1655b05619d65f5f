import pytest

from eckart.cli.wording import reworded

FLAGS = {"--missing", "--scale", "--no-center", "--nonzeros", "--alpha"}


@pytest.mark.parametrize(
    ("python", "command"),
    [
        ('pass missing="drop", or missing="fit".', "pass --missing drop, or --missing fit."),
        ("try scale=True or center=False", "try --scale or --no-center"),
        ("alpha=0.5 is high.", "--alpha 0.5 is high."),
        ("nonzeros cannot be 20", "--nonzeros cannot be 20"),
        ("k (n_components) is 30", "-k is 30"),
        ("an infinity at row index 0", "an infinity in data row 1"),
    ],
)
def test_arguments_become_options(python, command):
    assert reworded(python, FLAGS) == command


@pytest.mark.parametrize(
    "message",
    ["runs/k=3/alpha=1.csv is empty", "the model's column 'alpha=1' is text", "try seed=1"],
)
def test_the_users_own_text_and_other_arguments_stay(message):
    assert reworded(message, FLAGS, ["runs/k=3/alpha=1.csv"]) == message
