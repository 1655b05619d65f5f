import pytest
from running import WINE, fitted, misuse

from eckart.cli.options import K


@pytest.mark.parametrize(
    ("typed", "k"),
    [("1", 1), ("12", 12), ("0.85", 0.85), ("85%", 0.85), ("Kaiser", "kaiser"), ("all", None)],
)
def test_k(typed, k):
    found = K.convert(typed, None, None)
    assert (found, type(found)) == (k, type(k))


@pytest.mark.parametrize("typed", ["0", "-1", "1.5", "2.0", "120%", "nan", "", "elbow", "²"])
def test_an_impossible_k_is_bad_usage(typed):
    assert "a share such as 0.85" in misuse("fit", WINE, "-k", typed)


def test_lists_of_columns_add_up():
    found = fitted(WINE, "--columns", "hue", "--columns", "alcohol:ash", "--exclude", "malic_acid")
    assert found["columns"] == ["hue", "alcohol", "ash"]


def test_the_reading_options_reach_the_reader(tmp_path):
    path = tmp_path / "turned.csv"
    path.write_bytes("x;a;b;c\nвес;1,000;2,000;6,000\nрост;4;4;7\n".encode("cp1251"))
    found = fitted(path, "--transpose", "--encoding", "cp1251", "--decimal", ",")
    assert (found["columns"], found["mean"]) == (["вес", "рост"], [3, 5])


@pytest.mark.parametrize(
    "option",
    [("--encoding", "klingon"), ("--decimal", ";"), ("--missing", "zero"), ("--rows", "1")],
)
def test_a_bad_value_is_bad_usage(option):
    assert option[0] in misuse("fit", WINE, *option)
