import re
from pathlib import Path

import numpy as np
import pytest
from pictures import deep_png, lit_stack, photograph, psnr, save
from running import misuse, refusal, run

from eckart.files.pictures.reading import read_exactly


@pytest.fixture
def shots(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return [save(Path(f"in/{i}.png"), image) for i, image in enumerate(lit_stack(3))]


def test_mixed_images_come_back_with_the_printed_size_and_psnr(shots):
    Path("deep.png").write_bytes(deep_png(photograph(21, 30, 3, np.uint16)))
    paths = [
        *shots,
        Path("deep.png"),
        save(Path("照片 1.JPG"), photograph(50, 33, 3)),
        save(Path("scan.tif"), photograph(dtype=np.uint16)),
        save(Path("logo.png"), photograph(17, 17, 4)),
    ]
    printed = run("compress", *paths, "-o", "all.eck", "--psnr", 36).stdout
    assert "照片 1.png" in run("decompress", "all.eck", "-o", "out").stderr
    originals = [read_exactly(path) for path in paths]
    copies = [read_exactly(Path("out", path.name.replace("JPG", "png"))) for path in paths]
    assert [(c.shape, c.dtype) for c in copies] == [(o.shape, o.dtype) for o in originals]
    size, decibels = re.search(r"7 images in (\d+) bytes, PSNR (\S+) dB", printed).groups()
    assert int(size) == Path("all.eck").stat().st_size
    assert float(decibels) == pytest.approx(psnr(originals, copies), abs=0.005)
    assert 36 <= psnr(originals, copies) <= 37.5


def test_folders_keep_alike_names_apart_and_name_strays(shots):
    save(Path("in/more/0.png"), photograph())
    Path("in/Thumbs.db").write_bytes(b"\xd0\xcf")
    Path("in/._0.png").write_bytes(b"\0\5\x16\7")
    assert "Thumbs.db" in run("compress", "in", "-o", "all.eck", "-k", 2).stderr
    run("decompress", "-", "-o", "out", stdin=Path("all.eck").read_bytes())
    assert {p.as_posix() for p in Path("out").rglob("*.png")} == {
        f"out/{name}.png" for name in ("0", "1", "2", "more/0")
    }


def test_an_image_far_below_the_pooled_psnr_is_named(shots):
    assert run("compress", *shots, "-o", "even.eck").stderr == ""
    blank = save(Path("blank.png"), np.zeros((400, 400), np.uint8))
    assert "0.png reaches only 2" in run("compress", blank, shots[0], "-o", "uneven.eck").stderr


def test_nothing_is_overwritten(shots):
    before = [path.read_bytes() for path in shots]
    assert "also an input" in misuse("compress", *shots, "-o", shots[0])
    assert "overwritten" in refusal("compress", "-o", *shots)
    run("compress", *shots, "-o", "all.eck")
    shots[0].unlink()
    assert "overwritten" in refusal("decompress", "all.eck", "-o", "in")
    assert [path.read_bytes() for path in sorted(Path("in").iterdir())] == before[1:]


def test_no_picture_is_left_out_in_silence(shots):
    Path("notes.txt").write_text("taken in May", encoding="utf-8")
    Path("empty").mkdir()
    assert "notes.txt: it is not a picture" in refusal("compress", *shots, "notes.txt", "-o", "a")
    assert "absent.png" in refusal("compress", *shots, "absent.png", "-o", "a")
    assert "holds no picture" in refusal("compress", "empty", "-o", "a")
    shots[1].write_bytes(shots[1].read_bytes()[:500])
    assert "1.png: it is damaged" in refusal("compress", "in", "-o", "a")
    shots[0].write_bytes(b"")
    assert "0.png: it is not a picture" in refusal("compress", "in", "-o", "a")
    assert "only one" in misuse("compress", "in", "-o", "a", "-k", 1, "--psnr", 30)
    assert not Path("a").exists()


def test_a_damaged_file_writes_nothing(shots):
    run("compress", *shots, "-o", "all.eck")
    Path("cut.eck").write_bytes(Path("all.eck").read_bytes()[:-40])
    assert "cut.eck: it is damaged or cut short" in refusal("decompress", "cut.eck", "-o", "out")
    assert "not made by eckart compress" in refusal("decompress", shots[0], "-o", "out")
    assert not Path("out").exists()
