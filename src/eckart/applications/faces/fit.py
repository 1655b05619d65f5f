"""Eigenfaces (Turk and Pentland): who a picture shows, by the nearest picture of a gallery."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from eckart.applications.faces.pictures import (
    folder_rows,
    gallery_rows,
    is_one_picture,
    is_path,
    matching_rows,
)
from eckart.applications.faces.space import nearest, points_of
from eckart.applications.faces.threshold import FEWEST_PEOPLE, calibrated
from eckart.arrays import Array
from eckart.decompose import K, pca
from eckart.messages import counted
from eckart.results.decomposition import OnModel
from eckart.results.model import Model
from eckart.results.result import Grid, Result, Summary, check_floats, check_shapes

if TYPE_CHECKING:
    from eckart.present.plots.faces import FacePlots

# Far finer than a picture's own grey levels, and much faster than the default on a large gallery.
TOL = 1e-4


@dataclass(frozen=True, eq=False, repr=False)
class Matches(Result):
    """Who some pictures show: an entry for each, or plain values for one picture given alone.

    Attributes:
        label: the nearest person, however far.
        distance: how far: between the scores, and more for a picture that is unlike any face.
        known: whether that is within the threshold.
        nearest: the position of the nearest picture in the gallery.
    """

    kind: ClassVar[str] = "matches"

    label: Any
    distance: Any
    known: Any
    nearest: Any
    threshold: float

    def grid(self, names: Sequence[Any]) -> Grid:
        """The table of the pictures, under these names."""
        found = zip(*np.atleast_1d(self.label, self.distance, self.known), strict=True)
        cells = [
            [str(label) if known else "unknown", str(label), distance]
            for label, distance, known in found
        ]
        return Grid("", names, ["person", "nearest", "distance"], cells, ".5g", "picture")

    def summary(self) -> Summary:
        count = np.size(self.known)
        title = (
            f"{np.count_nonzero(self.known):,} of {counted(count, 'picture')} known, "
            f"within a distance of {self.threshold:.5g}"
        )
        return Summary(title, [self.grid(range(1, count + 1))])

    def check_loaded(self) -> None:
        entries = [np.asarray(each) for each in (self.distance, self.known, self.nearest)]
        check_shapes(*((each, np.shape(self.label)) for each in entries))
        if [each.dtype.kind for each in entries] != ["f", "b", "i"]:
            raise ValueError("an entry of the wrong type")


@dataclass(frozen=True, eq=False, repr=False)
class Faces(OnModel):
    """k eigenfaces, and a gallery of n pictures in their terms.

    A method that takes `images` takes what `eigenfaces` does, but for a folder, or one picture.

    Attributes:
        model: the PCA of the pictures' grey levels.
        shape: (height, width), to which every picture is brought.
        white: the grey level of white.
        labels: (n,) who each picture shows.
        scores: (n, k) their scores.
        threshold: the distance beyond which a face is unknown.
        allowance: how far a picture may lie from its reconstruction before that adds distance.
    """

    kind: ClassVar[str] = "faces"

    model: Model
    shape: tuple[int, int]
    white: float
    labels: Array
    scores: Array
    threshold: float
    allowance: float

    @property
    def mean_face(self) -> Array:
        """(height, width)."""
        return self.model.mean.reshape(self.shape)

    @property
    def eigenfaces(self) -> Array:
        """(k, height, width) the components as pictures."""
        return self.components.reshape(-1, *self.shape)

    @property
    def plot(self) -> "FacePlots":
        from eckart.present.plots.faces import FacePlots

        return FacePlots(self)

    def identify(self, images: Any, *, threshold: float | None = None) -> Matches:
        """The nearest person to each picture, and whether that is near enough.

        Args:
            threshold: a distance to use in place of the calibrated one.
        """
        limit = self.threshold if threshold is None else threshold
        if not (isinstance(limit, Real) and limit >= 0):
            raise ValueError(f"threshold cannot be {limit!r}: give a distance that is 0 or more")
        new = points_of(self.rows(images), self.model)
        places, distances = nearest(new, self.scores, self.allowance)
        found: list[Any] = [self.labels[places], distances, distances <= limit, places]
        if is_one_picture(images):
            found = [values.tolist()[0] for values in found]
        return Matches(*found, threshold=float(limit))

    def rows(self, images: Any) -> Array:
        """(n, height x width) the grey levels that are compared, at the gallery's size."""
        if getattr(images, "shape", ())[1:] == self.model.mean.shape and self.shape[0] > 1:
            raise ValueError(f"these are flat rows: reshape them to {(-1, *self.shape)}")
        if is_one_picture(images):
            images = np.asarray(images)[None] if hasattr(images, "shape") else [images]
        return matching_rows(images, self.shape, self.white)

    def transform(self, images: Any) -> Array:
        """(n, k) scores, or (k,) for one picture."""
        scores = points_of(self.rows(images), self.model).scores
        return scores[0] if is_one_picture(images) else scores

    def inverse_transform(self, scores: Any) -> Array:
        """(n, height, width) the pictures that have these scores, or one for (k,) scores."""
        rows = self.model.inverse_transform(np.asarray(scores))
        return rows.reshape(*rows.shape[:-1], *self.shape)

    def summary(self) -> Summary:
        people = len(set(self.labels.tolist()))
        title = (
            f"{counted(len(self.explained), 'eigenface')} of {len(self.labels):,} pictures of "
            f"{people:,} {'person' if people == 1 else 'people'}, {self.shape[1]} wide and "
            f"{self.shape[0]} high (grey levels centred, not scaled)"
        )
        notes = [
            f"They explain {self.explained.sum():.1%} of the variance. "
            f"A face farther than {self.threshold:.5g} from the gallery is unknown."
        ]
        if people < FEWEST_PEOPLE:
            notes.append(f"That is a rough guess: it takes {FEWEST_PEOPLE} people to calibrate it.")
        return Summary(title, (), notes)

    def check_loaded(self) -> None:
        (height, width), (n,), k = self.shape, self.labels.shape, len(self.model.components)
        check_floats((self.model.mean.reshape(height, width), self.shape), (self.scores, (n, k)))
        if not (0 < self.white < np.inf and self.threshold >= 0 and self.allowance >= 0):
            raise ValueError("a level or a distance that is out of range")


def eigenfaces(images: Any, labels: Any = None, k: K = 0.95) -> Faces:
    """Learn a gallery of faces, each cropped to the head and facing the camera.

    Args:
        images: an array (n, height, width[, channels]); a list of arrays, Pillow's images or
            paths, of any sizes; or a folder with one subfolder of pictures for each person.
        labels: (n,) who each picture shows. A folder's labels are its subfolders' names.
        k: a count of eigenfaces, a share of the variance, a rule, or None for all.
    """
    if is_path(images):
        if labels is not None:
            raise ValueError("a folder's labels are its subfolders' names: give no labels")
        rows, labels = folder_rows(images)
    else:
        rows = gallery_rows(images)
    names = _checked_labels(labels, len(rows.values))
    if not any((row != rows.values[0]).any() for row in rows.values):
        raise ValueError("eigenfaces need two pictures that differ: add pictures to the gallery")
    model = pca(rows.values, k, tol=TOL)
    gallery = points_of(rows.values, model)
    numbers: dict[Any, int] = {}
    people = np.array([numbers.setdefault(name, len(numbers)) for name in names.tolist()])
    limits = calibrated(rows.values, model, gallery, people)
    return Faces(model, rows.shape, rows.white, names, gallery.scores, *limits)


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
