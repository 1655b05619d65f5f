import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from saved_results import RESULTS, read_parts, use, write_parts
from truth import graded

import eckart
from eckart.loading import KINDS

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture
def saved(tmp_path):
    eckart.pca(graded(20, 3), 2).save(tmp_path / "model")
    return tmp_path / "model"


def rewrite(path, change):
    header, arrays = read_parts(path)
    change(header, arrays)
    write_parts(path, header, arrays)


@pytest.mark.parametrize(
    "columns", [["身高", "b"], [1990, 1991], pd.date_range("2020", periods=2), [("a", 1), ("a", 2)]]
)
def test_a_saved_model_comes_back_whole(tmp_path, columns):
    frame = pd.DataFrame(graded(20, 2).astype("f4"), columns=columns)
    model = eckart.pca(frame, scale=True, whiten=True)
    model.save(tmp_path / "model.eckart")
    loaded = eckart.load(tmp_path / "model.eckart")
    assert str(loaded) == str(model)
    assert loaded.components.dtype == np.float32
    assert_array_equal(loaded.transform(frame.iloc[:, ::-1]), model.transform(frame))
    assert [path.name for path in tmp_path.iterdir()] == ["model.eckart"]


def test_a_file_of_format_1_opens():
    model = eckart.load(FIXTURES / "ten_points.format1.npz")
    assert (model.columns, model.n_rows) == (("x", "y"), 10)
    assert_allclose(model.eigenvalues, [1.28402771, 0.0490833989], rtol=1e-8)
    assert_allclose(model.transform([2.5, 2.4])[0], 0.827970186, rtol=1e-8)


def test_any_damage_is_refused_or_harmless(saved):
    content, original = saved.read_bytes(), eckart.load(saved)
    for place in range(0, len(content), 7):
        flipped = content[:place] + bytes([content[place] ^ 0x41]) + content[place + 1 :]
        for damaged in content[:place], flipped:
            saved.write_bytes(damaged)
            try:
                model = eckart.load(saved)
            except ValueError as error:
                message = str(error)
            else:
                assert str(model) == str(original)
                assert_array_equal(model.affine()[1], original.affine()[1])
                continue
            assert "is damaged" in message


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda header, _: header.update(format=99), "newer eckart.*format 99"),
        (lambda header, _: header["result"]["fields"].update(later=1), "newer eckart.*later"),
        (lambda header, _: header["result"].update(kind="os.system"), "newer eckart"),
        (lambda header, _: header["result"]["fields"].pop("mean"), "damaged"),
        (lambda header, _: header["result"]["fields"].update(columns=["one"]), "damaged"),
        (lambda header, _: header["result"]["fields"].update(ddof="one"), "damaged"),
        (lambda header, _: header["result"]["fields"].update(centred=7), "damaged"),
        (lambda header, _: header["result"]["fields"].update(n_rows=10**400), "damaged"),
        (lambda header, _: header["result"]["fields"].update(std={"array": "array4"}), "damaged"),
        (lambda _, arrays: arrays.update(array0=arrays["array0"] * 1j), "damaged"),
        (lambda _, arrays: arrays.update(array0=arrays["array0"] * np.nan), "damaged"),
        (lambda _, arrays: arrays.update(array0=arrays["array0"] + np.inf), "damaged"),
        (lambda header, _: header["result"]["fields"].update(missing="guess"), "damaged"),
        (lambda _, arrays: arrays.update(array1=np.ones(9)), "damaged"),
        (lambda _, arrays: arrays.update(array0=np.array([print], object)), "damaged"),
    ],
)
def test_a_newer_or_inconsistent_file_is_refused(saved, change, message):
    rewrite(saved, change)
    with pytest.raises(ValueError, match=message):
        eckart.load(saved)


@pytest.mark.parametrize("kind", KINDS)
def test_a_field_of_the_wrong_type_is_refused_or_harmless(kind, tmp_path):
    (make, data), path = RESULTS[kind], tmp_path / "result"
    make().save(path)
    assert eckart.load(path).kind == kind
    header, arrays = read_parts(path)
    fields = header["result"]["fields"]
    for name, value in list(fields.items()):
        for wrong in None, [[1]], 10**400:
            fields[name] = wrong
            write_parts(path, header, arrays)
            try:
                loaded = eckart.load(path)
            except ValueError:
                continue
            use(loaded, data)
        fields[name] = value


def test_a_file_that_would_inflate_is_refused(saved):
    with zipfile.ZipFile(saved, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("header.npy", bytes(10**7))
    with pytest.raises(ValueError, match="damaged"):
        eckart.load(saved)


def test_a_failed_save_leaves_the_old_file(saved, monkeypatch):
    def fill_the_disk(file, **arrays):
        file.write(b"half")
        raise OSError(28, "No space left on device")

    before = saved.read_bytes()
    monkeypatch.setattr(np, "savez", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        eckart.pca(graded(9, 2)).save(saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]
