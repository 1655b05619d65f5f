"""Learning the eigenfaces of a gallery (Turk and Pentland)."""

from typing import Any

import numpy as np

from eckart.applications.faces.pictures import folder_rows, gallery_rows, is_path
from eckart.applications.faces.result import Faces
from eckart.applications.faces.space import points_of
from eckart.applications.faces.threshold import calibrated
from eckart.arrays import Array
from eckart.decompose import K, pca
from eckart.device_arrays import fetched
from eckart.messages import counted

# Far finer than a picture's own grey levels, and much faster than the default on a large gallery.
TOL = 1e-4


def eigenfaces(images: Any, labels: Any = None, k: K = 0.95) -> Faces:
    """Learn a gallery of faces, each cropped to the head and facing the camera.

    Args:
        images: an array (n, height, width[, channels]); a list of arrays, Pillow's images or
            paths, of any sizes; or a folder with one subfolder of pictures for each person.
        labels: (n,) who each picture shows. A folder's labels are its subfolders' names.
        k: a count of eigenfaces, a share of the variance, a rule, or None for all.

    Examples:
        Handwritten digits stand in for faces here.

        >>> from sklearn.datasets import load_digits
        >>> digits = load_digits()
        >>> faces = eckart.eigenfaces(digits.images[:1000], digits.target[:1000])
        >>> found = faces.identify(digits.images[1000:])
        >>> print(f"{np.mean(found.label == digits.target[1000:]):.0%}")
        96%
    """
    if is_path(images):
        if labels is not None:
            raise ValueError("a folder's labels are its subfolders' names: give no labels")
        rows, labels = folder_rows(images)
    else:
        rows = gallery_rows(fetched(images))
    names = _checked_labels(fetched(labels), len(rows.values))
    if not any((row != rows.values[0]).any() for row in rows.values):
        raise ValueError("eigenfaces need two pictures that differ: add pictures to the gallery")
    model = pca(rows.values, k, tol=TOL)
    gallery = points_of(rows.values, model)
    numbers: dict[Any, int] = {}
    people = np.array([numbers.setdefault(name, len(numbers)) for name in names.tolist()])
    limits = calibrated(rows.values, model, gallery, people)
    return Faces(
        model=model,
        shape=rows.shape,
        white=rows.white,
        labels=names,
        scores=gallery.scores,
        **limits._asdict(),
    )


def _checked_labels(labels: Any, count: int) -> Array:
    names = np.array(labels if np.ndim(labels) or labels is None else [labels])
    if names.shape != (count,):
        given = "no labels" if labels is None else f"labels of the shape {names.shape}"
        raise ValueError(f"there are {counted(count, 'picture')} and {given}: give one for each")
    # Among texts, NumPy would turn a NaN into the text "nan".
    for place, name in enumerate(np.array(labels, object).ravel()):
        if name is None or not isinstance(same := name == name, bool | np.bool_) or not same:
            raise ValueError(f"the label of picture {place + 1} is missing: give it, or drop it")
    return names
