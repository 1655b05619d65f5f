"""Outputs are checked before any work, and never replace an input."""

import os
import shutil

import pytest
from running import WINE, misuse, refusal, run, start

import eckart


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(WINE, "data.csv")
    yield tmp_path
    assert (tmp_path / "data.csv").read_bytes() == WINE.read_bytes()
    assert not list(tmp_path.glob(".eckart-*"))


@pytest.mark.parametrize("option", ["--scores", "--model", "--loadings", "--summary"])
def test_an_output_that_is_the_input(folder, option):
    assert "also an input" in misuse("fit", "data.csv", option, folder / "." / "data.csv")


@pytest.mark.skipif(os.name != "posix", reason="links need rights elsewhere")
@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_an_output_that_links_to_the_input(link):
    link("data.csv", "link.csv")
    assert "also an input" in misuse("fit", "data.csv", "--scores", "link.csv")


def test_an_output_that_is_redirected_to_standard_input():
    with open("data.csv", "rb") as data:
        process = start("fit", "-", "--scores", "data.csv", stdin=data)
    assert b"also an input" in process.communicate()[1]


@pytest.mark.parametrize("parts", ["parts", "parts/*.parquet"])
def test_an_output_that_is_or_would_become_part_of_the_input(folder, parts):
    os.mkdir("parts")
    eckart.write_table("parts/0.parquet", eckart.read_table(WINE))
    assert "also an input" in misuse("fit", parts, "--scores", "parts/0.parquet")
    assert "also an input" in misuse("fit", parts, "--scores", "parts/scores.parquet")
    run("fit", parts, "--scores", "parts/scores.csv")


def test_a_model_is_not_saved_over_data():
    assert "would be lost" in misuse("fit", "--model", "data.csv", WINE)
    assert "would be lost" in misuse("monitor", "--model", "data.csv", WINE)


def test_the_scores_are_the_main_output_of_a_fit():
    run("fit", "data.csv", "-k", 2, "-o", "out.csv")
    assert eckart.read_table("out.csv").columns == ("PC1", "PC2")


def test_an_output_that_is_the_model():
    run("fit", "data.csv", "--model", "model.npy")
    assert "also an input" in misuse("transform", "model.npy", "data.csv", "-o", "model.npy")


@pytest.mark.parametrize("name", ["out.csv", "-"])
def test_two_outputs_in_one_place(name):
    assert "two outputs" in misuse("fit", "data.csv", "--scores", name, "--loadings", name)


def test_outputs_are_checked_before_the_input_is_opened():
    os.mkdir("taken.csv")
    assert ".parquet" in misuse("fit", "absent.csv", "--scores", "out.txt")
    assert "no/out.csv: its folder" in refusal("fit", "absent.csv", "--scores", "no/out.csv")
    assert "taken.csv: it is a folder" in refusal("fit", "absent.csv", "--model", "taken.csv")
