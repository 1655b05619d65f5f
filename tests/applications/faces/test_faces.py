import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from drawing import drawn_texts, new_axes
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal
from pictures import png_bytes, portraits, save
from PIL import Image
from reference import expected, reference_file

import eckart

IMAGES, LABELS = portraits()
NEW = np.arange(len(IMAGES)) % 4 == 0


@pytest.fixture(scope="module")
def orl():
    with np.load(reference_file("orl_faces", "orl_faces.npz")) as data:
        return data["images"], data["subject"], data["image_number"] <= 5


@pytest.fixture(scope="module")
def faces():
    return eckart.eigenfaces(IMAGES[~NEW], LABELS[~NEW])


@pytest.mark.parametrize("k", [5, 10, 20, 40, 50, 100, 199])
def test_orl_accuracy_and_reconstruction(orl, k):
    (images, people, first), truth = orl, expected("orl_faces")
    faces = eckart.eigenfaces(images[first], people[first], k)
    found = faces.identify(images[~first])
    assert np.mean(found.label == people[~first]) == truth["accuracy_1nn"][str(k)]
    errors = faces.inverse_transform(faces.transform(images[~first])) - images[~first]
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(truth["test_rmse"][str(k)], rel=1e-6)
    assert_allclose(faces.eigenvalues[:50], truth["train"]["eigenvalues"][:k], rtol=1e-8)


def test_orl_spectrum_of_all_the_pictures(orl):
    faces, truth = eckart.eigenfaces(*orl[:2], 50), expected("orl_faces")["all_images"]
    assert_allclose(faces.explained, truth["variance_ratio"], rtol=1e-8)


def test_the_threshold_keeps_out_most_strangers(orl):
    images, people, first = orl
    accepted, rejected = [], []
    for quarter in range(4):
        enrolled = people % 4 != quarter
        faces = eckart.eigenfaces(images[enrolled & first], people[enrolled & first])
        accepted.append(faces.identify(images[~enrolled]).known)
        rejected.append(~faces.identify(images[enrolled & ~first]).known)
    assert 0.03 < np.mean(accepted) < 0.15
    assert np.mean(rejected) < 0.3


@pytest.mark.parametrize("k", [5, 0.95])
def test_what_is_no_face_is_unknown(orl, k):
    images, people, first = orl
    faces = eckart.eigenfaces(images[first], people[first], k)
    noise = np.random.default_rng(0).integers(0, 256, images[0].shape)
    others = np.array([noise, 0 * noise, 0 * noise + 255, 255 - images[0]], np.uint8)
    assert not faces.identify(others).known.any()
    assert_allclose(faces.identify(images[first]).distance, 0, atol=0.01)


@pytest.mark.parametrize(
    "chosen",
    [range(1, 40, 4), [1, 2, 3], [1, 5], [1, 1, 5, 5, 9, 9], [*range(1, 40, 4)] * 2],
    ids=["one picture each", "one person", "two pictures", "few copies", "many copies"],
)
def test_small_and_repeated_galleries_are_sensible(chosen):
    faces = eckart.eigenfaces(IMAGES[list(chosen)], LABELS[list(chosen)])
    assert faces.identify(IMAGES[list(chosen)]).known.all()
    assert (faces.identify(IMAGES[0]).label, faces.identify(IMAGES[0]).known) == ("p0", True)
    assert faces.identify(portraits(10, 1, seed=500)[0]).known.mean() <= 0.3


def test_one_picture_under_two_names_does_not_close_the_door():
    faces = eckart.eigenfaces(np.concatenate([IMAGES[NEW]] * 2)[:19], range(19))
    assert faces.identify(IMAGES[~NEW]).known.all()


def test_every_form_of_a_picture_gives_the_same_answer(faces, tmp_path):
    grey = IMAGES[0]
    colour = np.dstack([grey] * 3)
    forms = [
        colour,
        np.dstack([colour, np.full_like(grey, 255)]),
        grey.astype(np.uint16) * 257,
        grey / 255,
        grey.astype(float),
        Image.fromarray(colour),
        save(tmp_path / "a.png", grey),
        str(save(tmp_path / "b.tif", grey.astype(np.uint16) * 257)),
    ]
    plain = faces.identify(grey)
    assert (plain.label, plain.known, faces.labels[plain.nearest]) == ("p0", True, "p0")
    for form in forms:
        assert faces.identify(form).distance == pytest.approx(plain.distance, rel=1e-4)
    assert_allclose(faces.identify(forms).distance, plain.distance, rtol=1e-4)
    assert faces.identify(grey.repeat(3, 0).repeat(2, 1)).label == "p0"
    assert faces.identify([]).label.shape == (0,)


def test_what_is_transparent_does_not_count(faces):
    alpha = np.where(np.arange(24) < 4, 0, 255).astype(np.uint8) + 0 * IMAGES[0]
    white = np.where(alpha, IMAGES[0], 255).astype(np.uint8)
    assert_allclose(faces.rows(np.dstack([IMAGES[0], alpha])), faces.rows(white))


@pytest.mark.parametrize("scale", [1 / 255, 1.0, 1e30])
def test_floats_keep_their_scale(faces, scale):
    scaled = eckart.eigenfaces(IMAGES[~NEW] * scale, LABELS[~NEW])
    assert scaled.threshold == pytest.approx(faces.threshold * scale, rel=1e-3)
    assert_array_equal(scaled.identify(IMAGES[NEW] * scale).label, LABELS[NEW])


@pytest.mark.parametrize("container", [np.array, list])
def test_one_overshoot_does_not_change_the_scale_of_a_gallery(faces, container):
    gallery = IMAGES[~NEW] / 255
    gallery[0, 0, :2] = -0.02, 1.03
    scaled = eckart.eigenfaces(container(gallery), LABELS[~NEW])
    for new in IMAGES[NEW], IMAGES[NEW] / 255, IMAGES[NEW].astype(float), IMAGES[NEW].astype(int):
        found = scaled.identify(new)
        assert_array_equal(found.label, LABELS[NEW])
        distances = found.distance * 255 / scaled.white
        assert_allclose(distances, faces.identify(IMAGES[NEW]).distance, rtol=0.2)


def test_a_missing_label_among_texts_is_refused():
    with pytest.raises(ValueError, match="label of picture 2 is missing"):
        eckart.eigenfaces(IMAGES[:3], ["a", np.nan, "b"])


def test_a_folder_as_people_keep_it(tmp_path, caplog):
    exif = Image.Exif()
    exif[0x0112] = 6
    for i, (image, label) in enumerate(zip(IMAGES[~NEW], LABELS[~NEW], strict=True)):
        if i % 3 == 0:
            save(tmp_path / label / "plain.pgm", image)
        elif i % 3 == 1:
            save(tmp_path / label / "old" / "deep.png", image.astype(np.uint16) * 257)
        else:
            large = np.dstack([image.repeat(i, 0).repeat(i, 1)] * 3)
            save(tmp_path / label / "phone.JPG", np.rot90(large), exif=exif)
    strays = {
        ".DS_Store": b"\0\0\0\1Bud1",
        "p1/Thumbs.db": b"\xd0\xcf\x11\xe0",
        "p1/notes.txt": b"taken in May",
        "p2/cut.jpg": (tmp_path / "p2/phone.JPG").read_bytes()[:900],
        "p3/bomb.png": png_bytes(10**5, 10**5, 8, 0),
    }
    for name, data in strays.items():
        (tmp_path / name).write_bytes(data)
    (tmp_path / "nobody").mkdir()
    save(tmp_path / ".thumbnails" / "a.png", IMAGES[0])
    faces = eckart.eigenfaces(tmp_path)
    assert (faces.shape, faces.labels.tolist()) == ((28, 24), LABELS[~NEW].tolist())
    assert len(caplog.messages) == 7
    assert all(str(tmp_path / name) in caplog.text for name in (*strays, "nobody", ".thumbnails"))
    found = faces.identify(IMAGES[~NEW])
    assert_array_equal(found.label, LABELS[~NEW])
    assert found.known.all()
    assert_allclose(found.distance[np.arange(30) % 3 < 2], 0, atol=0.01)


def test_large_photographs_take_little_memory(tmp_path):
    for i in range(4):
        save(tmp_path / f"p{i}" / "a.jpg", IMAGES[4 * i].repeat(80, 0).repeat(80, 1))
    tracemalloc.start()
    faces = eckart.eigenfaces(tmp_path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert faces.components.shape[1] <= 2**16
    assert peak < 2**25
    assert faces.identify(IMAGES[5]).label == "p1"


def test_saving_and_loading(faces, tmp_path):
    faces.save(tmp_path / "faces.npz")
    loaded = eckart.load(tmp_path / "faces.npz")
    assert str(loaded.identify(IMAGES)) == str(faces.identify(IMAGES))
    replace(faces, shape=(3, 3)).save(tmp_path / "faces.npz")
    with pytest.raises(ValueError, match="damaged"):
        eckart.load(tmp_path / "faces.npz")


def test_the_inputs_stay_the_users():
    images, labels = IMAGES.astype(float), LABELS.copy()
    eckart.eigenfaces(images, labels).identify(images)
    assert_array_equal(images, IMAGES)
    assert images.flags.writeable
    assert labels.flags.writeable


@pytest.mark.parametrize(
    ("images", "labels", "message"),
    [
        (IMAGES, None, "40 pictures and no labels"),
        (IMAGES, LABELS[1:], "one for each"),
        (IMAGES[:2], [1, np.nan], "picture 2 is missing"),
        (IMAGES[[0, 0]], [1, 2], "two pictures that differ"),
        ([], [], "no pictures"),
        (IMAGES.reshape(40, -1), LABELS, r"\(n, height, width\)"),
        (IMAGES[:2] * [[[1]], [[np.nan]]], [1, 2], "picture 2 has a pixel that is NaN"),
        ("folder", LABELS, "give no labels"),
    ],
)
def test_bad_galleries_are_refused(images, labels, message):
    with pytest.raises(ValueError, match=message):
        eckart.eigenfaces(images, labels)


def test_flat_rows_are_not_taken_for_one_picture(faces):
    with pytest.raises(ValueError, match=r"reshape them to \(-1, 28, 24\)"):
        faces.identify(IMAGES.reshape(40, -1))


def test_plots_show_the_model(faces):
    pyplot.switch_backend("agg")
    assert_array_equal(faces.plot.mean(ax=new_axes()).images[0].get_array(), faces.mean_face)
    first = faces.plot.eigenfaces(7).axes[0]
    assert_array_equal(first.images[0].get_array(), faces.eigenfaces[0])
    assert f"PC1 ({faces.explained[0]:.1%})" in drawn_texts(first)
    k = len(faces.components)
    shown = [ax.images[0].get_array() for ax in faces.plot.reconstructions(IMAGES[0], [0, k]).axes]
    whole = faces.inverse_transform(faces.transform(IMAGES[0]))
    assert_allclose(shown, [IMAGES[0], faces.mean_face, whole])
    pyplot.close("all")
