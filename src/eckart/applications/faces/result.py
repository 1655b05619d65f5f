"""A gallery of faces, and who a new picture shows by the nearest picture in it."""

from collections.abc import Iterator, Sequence
from numbers import Real
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import numpy as np

from eckart.applications.faces.pictures import is_one_picture, matching_rows
from eckart.applications.faces.space import nearest, points_of
from eckart.applications.faces.threshold import FEWEST_PEOPLE
from eckart.arrays import Array
from eckart.device_arrays import fetched
from eckart.files.atomic import PathLike
from eckart.messages import argument, counted
from eckart.results.decomposition import OnModel
from eckart.results.model import Model
from eckart.results.result import Grid, Result, Summary
from eckart.schema import anything, booleans, floats, integers, record

if TYPE_CHECKING:
    from eckart.present.plots.faces import FacePlots


@record
class Matches(Result):
    """What `Faces.identify` gives: an entry for each picture, or plain values for a single one.

    Attributes:
        label: the nearest person, however far.
        distance: how far: between the scores, and more for a picture that is unlike any face.
        known: whether that is within the threshold.
        nearest: the position of the nearest picture in the gallery.

    Examples:
        >>> from sklearn.datasets import load_digits
        >>> digits = load_digits()
        >>> faces = eckart.eigenfaces(digits.images[:500], digits.target[:500])
        >>> found = faces.identify(digits.images[510])
        >>> found.label == int(digits.target[510]), found.known
        (True, True)
    """

    kind: ClassVar[str] = "matches"

    label: Any
    distance: Annotated[Array, "n", floats] | float
    known: Annotated[Array, "n", booleans] | bool
    nearest: Annotated[Array, "n", integers] | int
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
        if (
            len({np.shape(each) for each in (self.label, self.distance, self.known, self.nearest)})
            > 1
        ):
            raise ValueError("entries for different numbers of pictures")


@record
class Faces(OnModel):
    """What `eigenfaces` gives: k eigenfaces, and a gallery of n pictures in their terms.

    A method that takes `images` takes what `eigenfaces` does, but for a folder, or one picture.

    Attributes:
        model: the PCA of the pictures' grey levels.
        shape: (height, width), to which every picture is brought.
        white: the grey level of white.
        labels: (n,) who each picture shows.
        scores: (n, k) their scores.
        threshold: the distance beyond which a face is unknown.
        allowance: how far a picture may lie from its reconstruction before that adds distance.

    Examples:
        >>> from sklearn.datasets import load_digits
        >>> digits = load_digits()
        >>> faces = eckart.eigenfaces(digits.images[:500], digits.target[:500], k=12)
        >>> faces.mean_face.shape, faces.eigenfaces.shape
        ((8, 8), (12, 8, 8))
    """

    kind: ClassVar[str] = "faces"

    model: Annotated[Model, "k p"]
    shape: tuple[int, int]
    white: float
    labels: Annotated[Array, "n", anything]
    scores: Annotated[Array, "n k"]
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

        return FacePlots(self.mean_face, self.eigenfaces, self.explained, self._rebuilt)

    def identify(self, images: Any, *, threshold: float | None = None) -> Matches:
        """The nearest person to each picture, and whether that is near enough.

        Args:
            images: one picture or several.
            threshold: a distance to use in place of the calibrated one.
        """
        return self._matches(self.rows(images), threshold, is_one_picture(images))

    def save_report(
        self,
        path: PathLike,
        images: Any = (),
        *,
        names: Sequence[Any] | None = None,
        threshold: float | None = None,
    ) -> None:
        """Write the eigenfaces, and who some pictures show, as .html, .docx or .xlsx.

        Args:
            path: the file to write.
            images: the pictures to identify, if any.
            names: what to call them; by default their numbers.
            threshold: as for `identify`.
        """
        from eckart.present.application_reports import MOST_FACES, faces_page
        from eckart.present.saving import save_page

        pictures, gallery = self.rows(images).reshape(-1, *self.shape), self.summary()
        found = self._matches(pictures.reshape(-1, len(self.model.mean)), threshold)
        nearest = self.scores[np.asarray(found.nearest)[:MOST_FACES]]
        page = faces_page(
            self.plot,
            gallery.title,
            findings=[f"{found.summary().title}." if len(pictures) else "", *gallery.notes],
            matches=found.grid(names or range(1, len(pictures) + 1))._replace(title="Matches"),
            pairs=list(zip(pictures, self.inverse_transform(nearest), strict=False)),
        )
        save_page(page, path)

    def rows(self, images: Any) -> Array:
        """(n, height x width) the grey levels that are compared, at the gallery's size."""
        images = fetched(images)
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
        rows = self.model.inverse_transform(np.asarray(fetched(scores)))
        return rows.reshape(*rows.shape[:-1], *self.shape)

    def _matches(self, rows: Array, threshold: float | None, is_one: bool = False) -> Matches:
        limit = self.threshold if threshold is None else threshold
        if not (isinstance(limit, Real) and limit >= 0):
            raise ValueError(
                f"{argument('threshold')} cannot be {limit!r}: give a distance that is 0 or more"
            )
        places, distances = nearest(points_of(rows, self.model), self.scores, self.allowance)
        found: list[Any] = [self.labels[places], distances, distances <= limit, places]
        label, distance, known, place = [each.tolist()[0] for each in found] if is_one else found
        return Matches(
            label=label, distance=distance, known=known, nearest=place, threshold=float(limit)
        )

    def _rebuilt(self, images: Any, counts: Sequence[int]) -> Iterator[list[Array]]:
        """Each picture, followed by what each count of eigenfaces makes of it."""
        for row in self.rows(images):
            scores = np.where(np.arange(self.k) < np.c_[counts], self.model.transform(row), 0)
            yield [row.reshape(self.shape), *self.inverse_transform(scores)]

    def summary(self) -> Summary:
        people = len(set(self.labels.tolist()))
        title = (
            f"{counted(self.k, 'eigenface')} of {len(self.labels):,} pictures of "
            f"{people:,} {'person' if people == 1 else 'people'}, {self.shape[1]} wide and "
            f"{self.shape[0]} high (grey levels centred, not scaled)"
        )
        notes = [
            f"The eigenfaces explain {self.explained.sum():.1%} of the variance. "
            f"A face farther than {self.threshold:.5g} from the gallery is unknown."
        ]
        if people < FEWEST_PEOPLE:
            notes.append(f"That is a rough guess: it takes {FEWEST_PEOPLE} people to calibrate it.")
        return Summary(title, (), notes)

    def check_loaded(self) -> None:
        if min(self.mean_face.shape) != min(self.shape):
            raise ValueError("a shape that does not match the pixels")
        if not (0 < self.white < np.inf and self.threshold >= 0 and self.allowance >= 0):
            raise ValueError("a level or a distance that is out of range")
