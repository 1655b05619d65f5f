import json
from pathlib import Path

import numpy as np
import pytest
from pictures import photograph, png_bytes, portraits, save
from running import WINE, misuse, refusal, run


@pytest.fixture(autouse=True)
def gallery(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for i, (image, label) in enumerate(zip(*portraits(), strict=True)):
        save(Path(f"gallery/{label}/{i}.png" if i % 4 else f"new/{label}.png"), image)
    save(Path("noise.png"), np.random.default_rng(0).integers(0, 256, (28, 24), np.uint8))
    Path("notes.txt").write_text("taken in May", encoding="utf-8")


def test_each_picture_gets_a_line():
    lines = run("faces", "gallery", "new/p3.png", "noise.png").stdout.splitlines()
    assert [line.split()[:2] for line in lines[1:]] == [
        ["new/p3.png", "p3"],
        ["noise.png", "unknown"],
    ]


def test_a_saved_model_gives_the_same_answers():
    assert "30 pictures of 10 people" in run("faces", "gallery", "--model", "faces.npz").stdout
    learnt, saved = (
        json.loads(run("faces", source, "new", "--json").stdout)
        for source in ("gallery", "faces.npz")
    )
    assert saved == learnt
    assert [(m["image"], m["label"], m["known"]) for m in saved["matches"]] == [
        (str(Path(f"new/p{i}.png")), f"p{i}", True) for i in range(10)
    ]
    assert "unknown" in run("faces", "faces.npz", "new/p3.png", "--threshold", 1).stdout
    assert "cannot change a saved model" in misuse("faces", "faces.npz", "new", "-k", 3)


def test_strays_are_named_and_alone_are_refused():
    Path("bomb.png").write_bytes(png_bytes(10**5, 10**5, 8, 0))
    result = run("faces", "gallery", "notes.txt", "new/p1.png")
    assert "skipped notes.txt" in result.stderr
    assert len(result.stdout.splitlines()) == 2
    assert "notes.txt: it is not a picture" in refusal("faces", "gallery", "notes.txt")
    assert "bomb.png: it has over" in refusal("faces", "gallery", "bomb.png")
    assert "absent.png" in refusal("faces", "gallery", "new/p1.png", "absent.png")


def test_a_gallery_must_be_one():
    run("fit", WINE, "--model", "wine.npz")
    assert "not faces" in refusal("faces", "wine.npz", "noise.png")
    assert "subfolder" in refusal("faces", "new", "noise.png")
    assert "absent" in refusal("faces", "absent", "noise.png")


@pytest.mark.parametrize("picture", ["gallery/p0/1.png", "new/p0.png"])
def test_a_model_never_replaces_a_picture(picture):
    assert ".npz" in misuse("faces", "gallery", "new", "--model", picture)


def test_names_cannot_command_the_terminal():
    Path("gallery/p3").rename("gallery/\x1b[31m")
    save(Path("a" * 60 + "-end.png"), photograph())
    printed = run("faces", "gallery", "new/p3.png", "a" * 60 + "-end.png").stdout
    assert "\\x1b[31m" in printed
    assert "-end.png" in printed
