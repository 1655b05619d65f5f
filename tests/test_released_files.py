"""What a release saved opens whole, with the answers that the release gave."""

import json
from pathlib import Path

import numpy as np
import pytest
from frozen_results import CASES, plain
from numpy.testing import assert_allclose

import eckart

FILES = sorted(Path(__file__).parent.glob("fixtures/format*/*.npz"))
each_file = pytest.mark.parametrize("path", FILES, ids=lambda p: f"{p.parent.name}/{p.stem}")
# The release's own answer to this moves by up to 7e-6 from one processor's BLAS to another's, so
# the recorded one holds no more digits. test_preimages.py holds today's answers to 1e-9.
ROUNDED = {("kernel-landmarks", "result.inverse_transform(result.transform(new))"): 2e-6}


def assert_same(found, expected, question, tolerance):
    if isinstance(expected, list):
        assert len(found) == len(expected), question
        for pair in zip(found, expected, strict=True):
            assert_same(*pair, question, tolerance)
    elif isinstance(expected, float):
        assert_allclose(found, expected, rtol=tolerance, atol=tolerance, err_msg=question)
    else:
        assert found == expected, question


def assert_answers(result, path):
    single = getattr(getattr(result, "components", None), "dtype", None) == np.float32
    names = {"result": result, "new": CASES[path.stem][1]}
    for question, expected in json.loads(path.with_suffix(".json").read_text()).items():
        tolerance = ROUNDED.get((path.stem, question), 1e-6 if single else 1e-9)
        assert_same(plain(eval(question, names)), expected, question, tolerance)
    assert str(result)


@each_file
def test_a_released_file_gives_its_answers(path):
    assert_answers(eckart.load(path), path)


@each_file
def test_it_keeps_them_when_it_is_saved_again(path, tmp_path):
    eckart.load(path).save(tmp_path / "again")
    assert_answers(eckart.load(tmp_path / "again"), path)


def test_format_1_has_a_file_of_each_of_its_21_kinds():
    assert len({eckart.load(path).kind for path in FILES if path.parent.name == "format1"}) == 21
