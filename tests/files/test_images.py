import sys
import warnings

import imagecodecs
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pictures import deep_png, photograph, png_bytes, psnr, save
from PIL import Image

from eckart.files.pictures import writing as images_writing
from eckart.files.pictures.reading import files_in, pixels_of, read_each, read_exactly, read_reduced
from eckart.files.pictures.writing import names_for, write_pictures

# How a camera stores an upright picture under each of EXIF's orientations.
STORED = {
    1: lambda a: a,
    2: np.fliplr,
    3: lambda a: np.rot90(a, 2),
    4: np.flipud,
    5: lambda a: a.swapaxes(0, 1),
    6: np.rot90,
    7: lambda a: np.rot90(a, 2).swapaxes(0, 1),
    8: lambda a: np.rot90(a, -1),
}


def exif_of(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return exif


def names_in(folder):
    return sorted(
        path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()
    )


@pytest.mark.parametrize("orientation", STORED)
@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_pictures_come_upright(tmp_path, orientation, suffix):
    upright = photograph(6, 9, 3)
    path = save(tmp_path / f"a{suffix}", STORED[orientation](upright), exif=exif_of(orientation))
    assert_array_equal(read_exactly(path), upright)
    assert_array_equal(read_reduced(path, 100), upright)


@pytest.mark.parametrize("orientation", STORED)
def test_deep_colour_comes_upright(tmp_path, orientation):
    upright = photograph(6, 9, 3, np.uint16)
    shallow = save(tmp_path / "a.png", photograph(2, 2), exif=exif_of(orientation)).read_bytes()
    deep = deep_png(STORED[orientation](upright))
    chunk = shallow[shallow.index(b"eXIf") - 4 : shallow.index(b"IDAT") - 4]
    (tmp_path / "b.png").write_bytes(deep[:33] + chunk + deep[33:])
    assert_array_equal(read_exactly(tmp_path / "b.png"), upright)


@pytest.mark.parametrize("channels", [2, 3, 4])
def test_deep_colour_keeps_every_bit(tmp_path, channels):
    pixels = photograph(6, 9, channels, np.uint16)
    (tmp_path / "a.png").write_bytes(deep_png(pixels))
    assert_array_equal(read_exactly(tmp_path / "a.png"), pixels, strict=True)


def test_a_deep_tiff_may_lie_in_planes(tmp_path):
    pixels = photograph(6, 9, 3, np.uint16)
    planes = np.ascontiguousarray(pixels.transpose(2, 0, 1))
    data = imagecodecs.tiff_encode(planes, photometric="rgb", planarconfig="separate")
    (tmp_path / "a.tif").write_bytes(data)
    assert_array_equal(read_exactly(tmp_path / "a.tif"), pixels, strict=True)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_a_tiff_may_count_from_white(tmp_path, dtype):
    pixels = photograph(6, 9, dtype=dtype)
    (tmp_path / "a.tif").write_bytes(imagecodecs.tiff_encode(~pixels, photometric="miniswhite"))
    assert_array_equal(read_exactly(tmp_path / "a.tif"), pixels, strict=True)


@pytest.mark.parametrize("name", ["a.tif", "a.pgm"])
def test_deep_grey_is_the_same_through_pillow(tmp_path, name):
    pixels = photograph(6, 9, dtype=np.uint16)
    (tmp_path / "a.tif").write_bytes(imagecodecs.tiff_encode(~pixels, photometric="miniswhite"))
    (tmp_path / "a.pgm").write_bytes(b"P5 9 6 65535\n" + pixels.astype(">u2").tobytes())
    with Image.open(tmp_path / name) as image:
        assert_array_equal(pixels_of(image, 100), pixels, strict=True)


def test_files_that_are_read_at_once_keep_their_order_and_the_warning_filters(
    tmp_path, monkeypatch
):
    monkeypatch.setattr("eckart.files.pictures.reading.THREADED_BYTES", 0)
    paths = [save(tmp_path / f"{i}.png", np.full((90, 90), i, np.uint8)) for i in range(30)]
    paths[20].write_bytes(b"")
    filters, found = list(warnings.filters), read_each(read_exactly, paths)
    assert found.pop(20).path == paths[20]
    assert [image[0, 0] for image in found] == [*range(20), *range(21, 30)]
    assert warnings.filters == filters


def test_deep_colour_names_its_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "imagecodecs", None)
    (tmp_path / "a.png").write_bytes(deep_png(photograph(6, 9, 3, np.uint16)))
    with pytest.raises(ModuleNotFoundError, match="extra 'images'"):
        read_exactly(tmp_path / "a.png")


def test_palettes_and_single_bits_become_levels(tmp_path):
    palette = Image.fromarray(photograph(8, 8, 3)).quantize(5)
    palette.save(tmp_path / "a.gif", transparency=0)
    Image.fromarray(np.eye(4, dtype=bool)).save(tmp_path / "b.png")
    assert_array_equal(read_exactly(tmp_path / "a.gif")[..., 3] == 0, np.asarray(palette) == 0)
    assert_array_equal(read_exactly(tmp_path / "b.png"), 255 * np.eye(4))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "not a picture"),
        (b"P6 1 1 65535 abcdef", "would lose bits"),
        (png_bytes(11_000, 11_000, 8, 0), "over 120,000,000 pixels"),
        (png_bytes(10**6, 10**6, 8, 0), "over 120,000,000 pixels"),
        (deep_png(photograph(40, 40, 3, np.uint16))[:900], "cut short"),
        (imagecodecs.png_encode(photograph())[:900], "cut short"),
        (imagecodecs.tiff_encode(np.zeros((4, 4), np.float32)), "floating-point"),
        (imagecodecs.tiff_encode(np.zeros((4, 4), np.int16)), "signed"),
        (imagecodecs.tiff_encode(np.zeros((5, 8, 8), np.uint8)), "several frames"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_whole_is_refused(tmp_path, data, message):
    (tmp_path / "a.png").write_bytes(data)
    with pytest.raises(ValueError, match=f"a.png: .*{message}"):
        read_exactly(tmp_path / "a.png")


@pytest.mark.parametrize(("name", "dtype"), [("a.jpg", np.uint8), ("a.png", np.uint16)])
def test_large_pictures_are_shrunk(tmp_path, name, dtype):
    small = photograph(30, 40, dtype=dtype)
    path = save(tmp_path / name, small.repeat(16, 0).repeat(16, 1))
    assert psnr([small], [read_reduced(path, 30 * 40)]) > 40


def test_files_come_in_natural_order(tmp_path):
    for name in ("10.png", "2.png", "b/1.png", ".cache/1.png"):
        save(tmp_path / name, photograph(2, 2))
    (tmp_path / "b" / "loop").symlink_to(tmp_path)
    assert files_in(tmp_path) == [tmp_path / name for name in ("2.png", "10.png", "b/1.png")]


@pytest.mark.parametrize("suffix", images_writing.LOSSLESS)
def test_every_format_that_is_kept_loses_nothing(tmp_path, suffix):
    kinds = images_writing.LOSSLESS[suffix]
    images = [photograph(7, 9, c if c > 1 else None, f"u{size}") for c, size in kinds]
    names = [f"{i}{suffix}" for i in range(len(images))]
    write_pictures(tmp_path, images, names)
    for name, image in zip(names, images, strict=True):
        assert_array_equal(read_exactly(tmp_path / name), image, strict=True)


def test_names_stay_short_unless_they_are_alike():
    assert names_for(["a/x.png", "b/y.png"]) == ["x.png", "y.png"]
    assert names_for(["p/a/x.png", "p/b/X.png"]) == ["a/x.png", "b/X.png"]


def test_names_never_collide(tmp_path):
    names = ["a.jpg", "a.png", "A.png", "a.png", "d.png", "d.png/e.png", "f\\g\0.png"]
    write_pictures(tmp_path, [np.full((2, 2), i, np.uint8) for i in range(7)], names)
    written = ["a.jpg.png", "a.png", "A-2.png", "a-3.png", "d-2.png", "d.png/e.png", "f_g_.png"]
    assert [read_exactly(tmp_path / name)[0, 0] for name in written] == list(range(7))


@pytest.mark.parametrize(
    "name", ["../a.png", "b/../../a.png", "..\\a.png", "{}/a.png", "", "link/a.png"]
)
def test_names_never_leave_the_folder(tmp_path, name):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "link").symlink_to(tmp_path)
    with pytest.raises(ValueError, match="out of"):
        write_pictures(tmp_path / "out", [photograph(2, 2)] * 2, ["ok.png", name.format(tmp_path)])
    assert names_in(tmp_path) == []


def test_a_failure_leaves_nothing(tmp_path):
    with pytest.raises(OSError, match="too long"):
        write_pictures(tmp_path / "new/out", [photograph(2, 2)] * 2, ["s/a.png", "s/" + "b" * 999])
    assert list(tmp_path.iterdir()) == []


def test_arrays_without_names_are_numbered(tmp_path):
    write_pictures(tmp_path, [photograph(4, 4, 1), photograph(4, 4, 7)], None)
    assert names_in(tmp_path) == ["image-1.png", "image-2.npy"]


@pytest.mark.parametrize(
    ("pixels", "options", "reason"),
    [
        (
            np.ones((6, 8, 4), np.uint8),
            {"photometric": "rgb", "extrasample": "unspecified"},
            "4 bands",
        ),
        (
            np.ones((6, 8, 4), np.uint16),
            {"photometric": "rgb", "extrasample": "unspecified"},
            "4 bands",
        ),
        (np.full((6, 8), -5, np.int8), {}, "signed"),
    ],
)
def test_a_tiff_that_would_be_misread_is_refused(tmp_path, pixels, options, reason):
    (tmp_path / "a.tif").write_bytes(
        pytest.importorskip("imagecodecs").tiff_encode(pixels, **options)
    )
    with pytest.raises(ValueError, match=reason):
        read_exactly(tmp_path / "a.tif")
