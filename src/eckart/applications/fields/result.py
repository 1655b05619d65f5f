"""The result of an EOF analysis."""

from functools import cached_property, partial
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import numpy as np

from eckart.applications.fields import axes
from eckart.applications.fields.anomalies import BaselineTerms, FieldRows, anomalies_of
from eckart.arrays import Array
from eckart.checks import check_count
from eckart.messages import Remark, argument
from eckart.results.decomposition import OnModel
from eckart.results.model import Model
from eckart.results.result import Grid, Summary
from eckart.schema import finite, integers, positive, record
from eckart.sources.errors import BadCellError
from eckart.system.extras import require

if TYPE_CHECKING:
    from eckart.present.plots.fields import FieldPlots


@record
class FieldModes(OnModel):
    """k modes of a field at n times, of whose cells c are not masked.

    Maps are DataArrays of (mode, space) with NaN in masked cells. Modes count from 1.

    Attributes:
        model: the PCA of the weighted anomalies, before any rotation.
        scores: (n, k) its scores.
        mixing: (k, k) what takes them to the series; the identity without rotation.
        unweighted: (k, c) its components in the field's own units.
        next_eigenvalue: the first one that was not kept; 0 if there is none or it is unknown.
        cells: (c,) the flat positions of the cells in the grid.
        roots: (c,) the square roots of their weights.
        baseline: (terms, c) the means and the trend that were removed.
        terms: what its rows are, as `BaselineTerms`.
        dims, shape: the field's, with time first.
        coordinates, name, attrs: the field's, as plain values.
        weighting: a few words on the weights.
        remarks: what was left out or may mislead.
    """

    kind: ClassVar[str] = "eof"
    prefix: ClassVar[str] = "EOF"

    model: Annotated[Model, "k p"]
    scores: Annotated[Array, "n k"]
    mixing: Annotated[Array, "k k"]
    unweighted: Annotated[Array, "k p"]
    next_eigenvalue: float
    cells: Annotated[Array, "p", integers]
    roots: Annotated[Array, "p", positive]
    baseline: Annotated[Array, "_ p"]
    terms: tuple[Any, Any]
    dims: tuple[str, ...]
    shape: tuple[int, ...]
    coordinates: dict[str, Any]
    name: str | None
    attrs: dict[str, str]
    weighting: str
    rotation: str | None
    remarks: tuple[Remark, ...]

    @cached_property
    def patterns(self) -> Any:
        """The EOFs: maps of unit length in the weighted space."""
        return self._maps(self.components, "patterns", "EOF, of unit length when weighted")

    @cached_property
    def series(self) -> Any:
        """(time, mode) the principal components: weighted anomalies are series times patterns."""
        times = axes.restored_coordinates(self.coordinates, self.dims[:1])
        return self._series(self.scores, {name: each for name, each in times.items() if each[0]})

    @cached_property
    def regressions(self) -> Any:
        """The patterns in the field's units: the anomaly for one standard deviation of a series."""
        maps = np.sqrt(self._covariance.diagonal())[:, None] * self._unmixing @ self.unweighted
        meaning = "anomaly for one standard deviation of the series"
        return self._maps(maps, "regressions", meaning, self.attrs.get("units"))

    @cached_property
    def correlations(self) -> Any:
        """The correlation of each cell's anomalies with each series; NaN for a constant cell."""
        covariances = (self.mixing.T * self.model.eigenvalues) @ self.unweighted
        spreads = np.outer(np.sqrt(self._covariance.diagonal()), self.model.std / self.roots)
        maps = np.clip(covariances / np.where(spreads > 0, spreads, np.nan), -1, 1)
        return self._maps(maps, "correlations", "correlation with the series")

    @property
    def components(self) -> Array:  # type: ignore[override]
        """(k, c) the patterns as flat rows, without the masked cells."""
        components = self.model.components
        return components if self.rotation is None else self._unmixing @ components

    @property
    def eigenvalues(self) -> Array:  # type: ignore[override]
        """(k,) the weighted variance in each mode."""
        return self._by_mode(self.model.eigenvalues)

    @property
    def explained(self) -> Array:  # type: ignore[override]
        """(k,) their shares of the total weighted variance."""
        return self._by_mode(self.model.explained)

    @property
    def cumulative(self) -> Array:  # type: ignore[override]
        return np.minimum(np.cumsum(self.explained), 1.0)

    @property
    def north_error(self) -> Array:
        """(k,) the sampling error of each unrotated eigenvalue, if the times are independent."""
        return self.model.eigenvalues * (2 / self.shape[0]) ** 0.5

    @property
    def separated(self) -> Array:
        """(k,) whether North's test tells each unrotated mode from both of its neighbours."""
        return self._gaps_below & np.r_[True, self._gaps_below[:-1]]

    @property
    def plot(self) -> "FieldPlots":
        from eckart.present.plots.fields import FieldPlots

        times = axes.times_of(self.series, self.dims[0])
        return FieldPlots(
            maps_of=partial(getattr, self),
            plane_of=axes.plane_of,
            values=self.series.values,
            # matplotlib has no axis for a model's calendar, but any calendar has decimal years.
            times=times.dt.decimal_year.rename("year") if axes.has_dates(times) else times,
            explained=self.explained,
            unrotated=self.model.explained,
            separated=self.separated,
        )

    def transform(self, field: Any) -> Any:
        """The series of a new field on the same grid, less the fitted means and trend.

        A single map gives a value for each mode.
        """
        field, space = axes.only_variable(field), self.dims[1:]
        others = [dim for dim in field.dims if dim not in space]
        if len(others) > 1 or not set(space) <= set(field.dims):
            raise ValueError(
                f"the field has the dimensions {field.dims}, where {self.dims} were fitted"
            )
        if not others:
            return self.transform(self._with_time(field)).isel({self.dims[0]: 0})
        dim = others[0]
        field = axes.on_grid(field, self._blank(()), "the new field").transpose(dim, *space)
        design = BaselineTerms(*self.terms).at(axes.times_of(field, dim))
        anomalies = anomalies_of(FieldRows(field), design, self.baseline, self.cells, self.roots)
        try:
            scores = self.model.transform(anomalies)
        except BadCellError as error:
            raise ValueError(
                f"the new field has {error.problem} at step {error.row} of {dim!r}, in a cell that "
                f"was fitted: fill it in, or fit with {argument('missing', 'fit')}"
            ) from None
        times = {name: each for name, each in field.coords.items() if each.dims == (dim,)}
        return self._series(scores, times, dim)

    def inverse_transform(self, series: Any) -> Any:
        """The field, with its means and trend, from a DataArray of (time, mode).

        Modes that it lacks count as zero.
        """
        others = [dim for dim in getattr(series, "dims", ()) if dim != "mode"]
        if len(others) != 1 or "mode" not in series.coords:
            raise ValueError("give a DataArray of (time, mode), as `series` and `transform` are")
        dim, numbers = others[0], self._numbers["mode"]
        if not np.isin(series["mode"], numbers).all():
            raise ValueError(f"there are only the modes 1 to {len(numbers)}")
        series = series if "mode" in series.dims else series.expand_dims("mode")
        scores = series.reindex(mode=numbers, fill_value=0).transpose(dim, "mode").values
        design = BaselineTerms(*self.terms).at(axes.times_of(series, dim))
        maps = np.full((len(numbers) + len(self.baseline), np.prod(self.shape[1:])), np.nan)
        maps[:, self.cells] = np.vstack([self._unmixing @ self.unweighted, self.baseline])
        values = (np.hstack([scores, design]) @ maps).reshape(-1, *self.shape[1:])
        times = {name: each for name, each in series.coords.items() if each.dims == (dim,)}
        return self._array(values, (dim, *self.dims[1:]), times, self.name, self.attrs)

    def reconstruct(self, k: int | None = None) -> Any:
        """The fitted field as its first k modes give it, with its means and trend."""
        if k is not None:
            check_count("k", k, 0, self.k, ", the number of modes")
        return self.inverse_transform(self.series.isel(mode=slice(k)))

    def to_dataset(self) -> Any:
        """The maps, the series and the spectrum as one xarray.Dataset, ready for netCDF."""
        arrays = (self.patterns, self.series, self.regressions, self.correlations)
        spectrum = ("eigenvalues", "explained", "north_error", "separated")
        summary = self.summary()
        return require("xarray", "fields").Dataset(
            {array.name: array for array in arrays}
            | {name: ("mode", getattr(self, name)) for name in spectrum},
            attrs={"title": summary.title, "comment": " ".join(summary.notes)},
        )

    def summary(self) -> Summary:
        k = self.k
        columns = [self.eigenvalues, self.explained, self.cumulative, self.north_error]
        headings = ["eigenvalue", "share", "cumulative", "North's error"]
        shown = 3 if self.rotation else 4
        cells = np.column_stack(columns[:shown])
        formats = [".6g", ".2%", ".2%", ".3g"]
        notes: list[str] = list(self.remarks)
        # A rotation mixes the kept modes anyway, so only the cut after the last one matters.
        close = [
            i + 1 for i in np.flatnonzero(~self._gaps_below) if i == k - 1 or not self.rotation
        ]
        if close:
            pairs = ", ".join(f"{i} and {i + 1}" for i in close[:10]) + (
                ", ..." if len(close) > 10 else ""
            )
            notes.append(f"North's test cannot separate the modes {pairs}: they may be mixtures.")
        steps = [BaselineTerms(*self.terms).described(), self.weighting, "cells not scaled"]
        steps += [f"{self.rotation} rotation"] if self.rotation else []
        return Summary(
            f"EOFs of {self.name or 'a field'} ({', '.join(steps)}): "
            f"{self.shape[0]:,} times, {len(self.cells):,} cells, {k:,} kept",
            [Grid("Variance", self.names, headings[:shown], cells, formats)],
            notes,
        )

    def check_loaded(self) -> None:
        # xarray judges the axes, on a field that takes no memory.
        coordinates = axes.restored_coordinates(self.coordinates, self.dims)
        field = self._array(np.broadcast_to(0, self.shape), self.dims, coordinates)
        if len({*self.dims, "mode"}) <= len(self.dims) or len(coordinates) < len(self.coordinates):
            raise ValueError("axes that are repeated or unknown")
        with np.errstate(all="raise"):
            design = BaselineTerms(*self.terms).at(axes.times_of(field, self.dims[0]))
        if (len(self.scores), len(self.baseline)) != design.shape or not finite(self._unmixing):
            raise ValueError("times, terms or a mixing that do not match the modes")
        if np.diff(self.cells, prepend=-1, append=field[0].size).min() <= 0:
            raise ValueError("cells that are out of order, or outside the grid")

    @cached_property
    def _unmixing(self) -> Array:
        return np.linalg.inv(self.mixing)

    @cached_property
    def _covariance(self) -> Array:
        """That of the series."""
        return (self.mixing.T * self.model.eigenvalues) @ self.mixing

    @property
    def _gaps_below(self) -> Array:
        """Whether each eigenvalue stands above the next by more than its sampling error."""
        values = np.append(self.model.eigenvalues, self.next_eigenvalue)
        return -np.diff(values) > self.north_error

    @property
    def _numbers(self) -> dict[str, Array]:
        return {"mode": np.arange(1, self.k + 1)}

    def _by_mode(self, variances: Array) -> Array:
        """The unrotated modes' variances, shared out among the rotated ones."""
        if self.rotation is None:
            return variances
        return np.vecdot(
            (self.mixing.T * variances) @ self.mixing, self._unmixing @ self._unmixing.T
        )

    def _with_time(self, single: Any) -> Any:
        """A single map as a field of one step, which keeps its date."""
        dim = self.dims[0]
        dates = [
            name for name, each in single.coords.items() if not each.ndim and axes.has_dates(each)
        ]
        if dim not in single.coords and dates:
            single = single.assign_coords({dim: single[dates[0]].variable})
        if dim not in single.coords and any(self.terms):
            raise ValueError(f"the means or the trend need the map's time: give it a {dim!r}")
        return single.expand_dims(dim)

    def _blank(self, leading: tuple[int, ...]) -> Any:
        """Maps of NaN on the grid: one, or one for each mode."""
        dims = ("mode",) * len(leading) + self.dims[1:]
        values = np.full(leading + self.shape[1:], np.nan, self.model.components.dtype)
        return self._array(values, dims, self._numbers if leading else {})

    def _maps(self, rows: Array, name: str, meaning: str, units: str | None = None) -> Any:
        maps = self._blank((len(rows),)).rename(name)
        maps.values.reshape(len(rows), -1)[:, self.cells] = rows
        maps.values.setflags(write=False)
        return maps.assign_attrs({"long_name": meaning} | ({"units": units} if units else {}))

    def _series(self, scores: Array, times: dict[str, Any], dim: str | None = None) -> Any:
        return require("xarray", "fields").DataArray(
            scores @ self.mixing,
            times | self._numbers,
            (dim or self.dims[0], "mode"),
            "series",
            {"long_name": "principal component"},
        )

    def _array(
        self, values: Array, dims: tuple[str, ...], more: Any, name: Any = None, attrs: Any = None
    ) -> Any:
        coordinates = axes.restored_coordinates(self.coordinates, self.dims[1:]) | more
        return require("xarray", "fields").DataArray(values, coordinates, dims, name, attrs)
