"""The result of an EOF analysis."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import numpy as np

from eckart.applications.fields import axes
from eckart.applications.fields.anomalies import BaselineTerms, FieldRows, anomalies_of
from eckart.applications.fields.coordinates import without_levels
from eckart.applications.fields.extended import Lags
from eckart.applications.fields.variable import (
    FieldVariable,
    at_common_times,
    time_axis_of,
    titles_of,
)
from eckart.arrays import Array
from eckart.checks import check_count
from eckart.files.atomic import PathLike
from eckart.messages import Remark, argument, counted
from eckart.results.decomposition import FromModel, OnModel
from eckart.results.model import Model
from eckart.results.result import Grid, Summary
from eckart.schema import finite, record
from eckart.sources.errors import BadCellError
from eckart.system.extras import require

if TYPE_CHECKING:
    from eckart.present.plots.fields import FieldPlots


@record
class FieldModes(OnModel):
    """What `eof` gives: k modes of one or several variables at n times, over p unmasked cells.

    Maps are DataArrays of (mode, space) with NaN in masked cells, and modes count from 1. With
    lags they are (mode, lag, space), and each cell counts once for each lag. Where a list of fields
    was given, every map and field is a list.

    Attributes:
        model: the PCA of the weighted anomalies, before any rotation.
        scores: (n, k) its scores.
        mixing: (k, k) what takes them to the series; the identity without rotation.
        unweighted: (k, p) its components in the fields' own units.
        next_eigenvalue: the first one that was not kept; 0 if there is none or it is unknown.
        several: whether the `variables` were given as a list.
        terms: what the rows of their baselines are, as `BaselineTerms`.
        remarks: what was left out or may mislead.
        weighting: a few words on the weights of the first variable.

    Examples:
        >>> modes = eckart.eof("examples/sst.nc", 3, anomalies="month")
        >>> modes.patterns.dims, modes.series.shape
        (('mode', 'latitude', 'longitude'), (54, 3))
        >>> modes.separated.tolist()
        [True, True, True]
    """

    kind: ClassVar[str] = "eof"
    prefix: ClassVar[str] = "EOF"

    model: Annotated[Model, "k p"]
    scores: Annotated[Array, "n k"]
    mixing: Annotated[Array, "k k"]
    unweighted: Annotated[Array, "k p"]
    next_eigenvalue: float
    variables: tuple[FieldVariable, ...]
    several: bool = False
    scaled: bool = False
    lags: int = 0
    terms: tuple[Any, Any]
    rotation: str | None
    remarks: tuple[Remark, ...]

    cells = FromModel[Array]("_first")
    roots = FromModel[Array]("_first")
    dims = FromModel[tuple[str, ...]]("_first")
    shape = FromModel[tuple[int, ...]]("_first")
    weighting = FromModel[str]("_first")

    @cached_property
    def patterns(self) -> Any:
        """The EOFs: maps of unit length in the weighted space."""
        return self._maps(self.components, "patterns", "EOF, of unit length when weighted")

    @cached_property
    def series(self) -> Any:
        """(time, mode) the principal components: weighted anomalies are series times patterns."""
        return self._series(
            self.scores, self._time_axis[self._ends] if self.lags else self._time_axis
        )

    @cached_property
    def regressions(self) -> Any:
        """The patterns in the field's units: the anomaly for one standard deviation of a series."""
        maps = np.sqrt(self._covariance.diagonal())[:, None] * self._unmixing @ self.unweighted
        meaning = "anomaly for one standard deviation of the series"
        return self._maps(maps, "regressions", meaning, in_units=True)

    @cached_property
    def correlations(self) -> Any:
        """The correlation of each cell's anomalies with each series; NaN for a constant cell."""
        covariances = (self.mixing.T * self.model.eigenvalues) @ self.unweighted
        spreads = np.outer(np.sqrt(self._covariance.diagonal()), self.model.std / self._roots)
        maps = np.clip(covariances / np.where(spreads > 0, spreads, np.nan), -1, 1)
        return self._maps(maps, "correlations", "correlation with the series")

    @property
    def components(self) -> Array:  # type: ignore[override]
        """(k, p) the patterns as flat rows, without the masked cells."""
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
        return self.model.eigenvalues * (2 / len(self.scores)) ** 0.5

    @property
    def separated(self) -> Array:
        """(k,) whether North's test tells each unrotated mode from both of its neighbours."""
        return self._gaps_below & np.r_[True, self._gaps_below[:-1]]

    @property
    def plot(self) -> "FieldPlots":
        from eckart.present.plots.fields import FieldPlots

        times = axes.times_of(self.series, self.dims[0])
        return FieldPlots(
            maps_of=lambda kind: self._listed(getattr(self, kind)),
            titles=titles_of(self.variables),
            plane_of=axes.plane_of,
            values=self.series.values,
            times=axes.decimal_years(times) if axes.has_dates(times) else times,
            explained=self.explained,
            unrotated=self.model.explained,
            separated=self.separated,
        )

    def transform(self, field: Any) -> Any:
        """The series of a new field on the same grid, less the fitted means and trend.

        A single map gives a value for each mode. With lags, the first times give no value.
        """
        given = self._given(field)
        pairs = zip(self.variables, given, strict=True)
        fields = at_common_times([own.matched(new, any(self.terms)) for own, new in pairs])
        dim = fields[0].dims[0]
        times = axes.times_of(fields[0], dim)
        design, ends = BaselineTerms(*self.terms).at(times), self._lags.ends(times)
        anomalies = anomalies_of([FieldRows(each) for each in fields], self.variables, design)
        try:
            scores = self.model.transform(self._lags.joined(anomalies, ends))
        except BadCellError as error:
            step = ends[error.row] - error.column // anomalies.n_columns
            raise ValueError(
                f"the new field has {error.problem} at step {step} of {dim!r}, in a cell that "
                f"was fitted: fill it in, or fit with {argument('missing', 'fit')}"
            ) from None
        series = self._series(scores, time_axis_of(fields[0], dim)[ends])
        return series if given[0].ndim == fields[0].ndim else series[0]

    def inverse_transform(self, series: Any) -> Any:
        """The field, with its means and trend, from a DataArray of (time, mode).

        Modes that it lacks count as zero. With lags, each time is the mean over those that hold it.
        """
        others = [dim for dim in getattr(series, "dims", ()) if dim != "mode"]
        if len(others) != 1 or "mode" not in series.coords:
            raise ValueError("give a DataArray of (time, mode), as `series` and `transform` are")
        dim, numbers = others[0], self._numbers
        if not np.isin(series["mode"], numbers).all():
            raise ValueError(f"there are only the modes 1 to {len(numbers)}")
        series = series if "mode" in series.dims else series.expand_dims("mode")
        scores = series.reindex(mode=numbers, fill_value=0).transpose(dim, "mode").values
        return self._rebuilt(scores, np.arange(len(scores)), time_axis_of(series, dim))

    def reconstruct(self, k: int | None = None) -> Any:
        """The fitted field as its first k modes give it, with its means and trend."""
        if k is not None:
            check_count("k", k, 0, self.k, ", the number of modes")
        series = np.where(self._numbers <= (self.k if k is None else k), self.series.values, 0)
        return self._rebuilt(series, self._ends, self._time_axis)

    def to_dataset(self) -> Any:
        """The maps, the series and the spectrum as one xarray.Dataset, ready for netCDF.

        The maps of several variables end in their names, as do axes on which their grids differ.
        """
        summary = self.summary()
        spectrum = ("eigenvalues", "explained", "north_error", "separated")
        dataset = require("xarray", "fields").Dataset(
            {"series": without_levels(self.series)}
            | {name: ("mode", getattr(self, name)) for name in spectrum},
            attrs={"title": summary.title, "comment": " ".join(summary.notes)},
        )
        kinds = map(self._listed, (self.patterns, self.regressions, self.correlations))
        for title, *own in zip(titles_of(self.variables), *kinds, strict=True):
            suffix = f"_{title}" if self.several else ""
            maps = type(dataset)({each.name + suffix: without_levels(each) for each in own})
            shared = {*maps.dims, *maps.coords} & {*dataset.dims, *dataset.coords} - {"mode", "lag"}
            if not all(maps[name].variable.equals(dataset[name].variable) for name in shared):
                maps = maps.rename({name: name + suffix for name in shared})
            dataset = dataset.assign(maps)
        return dataset

    def save_report(self, path: PathLike, *, title: str | None = None) -> None:
        """Write the first maps and their series, and the spectrum, as .html, .docx or .xlsx.

        A workbook has the values of the series in place of the pictures.
        """
        from eckart.present.application_reports import field_page
        from eckart.present.saving import save_page, writer_for

        summary, plots = self.summary(), self.plot
        tables = list(summary.grids)
        if writer_for(path) == "workbook":
            times = list(map(str, axes.times_of(self.series, self.dims[0]).to_index()))
            tables.append(Grid("Series", times, self.names, plots.values, ".6g", self.dims[0]))
        title = title or f"Modes of {' and '.join(plots.titles)}"
        page = field_page(plots, title, method=summary.title, notes=summary.notes, tables=tables)
        save_page(page, path)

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
            meaning = (
                "such a pair is often one oscillation" if self.lags else "they may be mixtures"
            )
            notes.append(f"North's test cannot separate the modes {pairs}: {meaning}.")
        steps = [
            BaselineTerms(*self.terms).described(),
            *dict.fromkeys(variable.weighting for variable in self.variables),
            "cells standardised" if self.scaled else "cells not scaled",
            *([f"lags 0 to {self.lags:,}"] if self.lags else []),
            *([f"{self.rotation} rotation"] if self.rotation else []),
        ]
        subject = " and ".join(titles_of(self.variables)) if self.several else self._first.name
        count = len(self._roots) // (self.lags + 1)
        return Summary(
            f"EOFs of {subject or 'a field'} ({', '.join(steps)}): "
            f"{len(self.scores):,} times, {counted(count, 'cell')}, {k:,} kept",
            [Grid("Variance", self.names, headings[:shown], cells, formats)],
            notes,
        )

    def check_loaded(self) -> None:
        check_count("lags", self.lags, 0, self.shape[0])
        with np.errstate(all="raise"):
            design = BaselineTerms(*self.terms).at(axes.times_of(self._time_axis, self.dims[0]))
        shapes = {(each.shape[0], len(each.baseline)) for each in self.variables}
        sizes = len(self._ends), len(self._roots)
        if shapes != {design.shape} or sizes != (len(self.scores), len(self.model.mean)):
            raise ValueError("times, terms or cells that do not match the modes")
        if not finite(self._unmixing) or (len(self.variables) > 1 and not self.several):
            raise ValueError("a singular mixing, or variables that are no list")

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
    def _numbers(self) -> Array:
        return np.arange(1, self.k + 1)

    @property
    def _first(self) -> FieldVariable:
        return self.variables[0]

    @property
    def _roots(self) -> Array:
        return np.tile(np.concatenate([each.roots for each in self.variables]), self.lags + 1)

    @cached_property
    def _time_axis(self) -> Any:
        return self._first.time_axis()

    @cached_property
    def _lags(self) -> Lags:
        return Lags.of(self.lags, axes.times_of(self._time_axis, self.dims[0]))

    @cached_property
    def _ends(self) -> Array:
        """The positions of the series' times among the fields'."""
        return self._lags.ends(axes.times_of(self._time_axis, self.dims[0]))

    def _by_mode(self, variances: Array) -> Array:
        """The unrotated modes' variances, shared out among the rotated ones."""
        if self.rotation is None:
            return variances
        return np.vecdot(
            (self.mixing.T * variances) @ self.mixing, self._unmixing @ self._unmixing.T
        )

    def _given(self, field: Any) -> list[Any]:
        """A new field for each variable: from a list in their order, or from a Dataset by name."""
        if self.several and hasattr(field, "data_vars"):
            return [axes.only_variable(field, title) for title in titles_of(self.variables)]
        given = list(field) if isinstance(field, list | tuple) else [field]
        given = [axes.only_variable(each) for each in given]
        names, fitted = [each.name for each in given], [each.name for each in self.variables]
        if len(given) != len(fitted):
            raise ValueError(f"give a list of {counted(len(fitted), 'field')}, as were fitted")
        is_named = len(set(names)) == len(names) and set(names) == set(fitted)
        return [given[names.index(name)] for name in fitted] if is_named else given

    def _listed(self, fields: Any) -> list[Any]:
        return fields if self.several else [fields]

    def _by_variable(self, rows: Array) -> Iterator[tuple[FieldVariable, Array]]:
        """Each variable with its part of (m, p) rows, in the shape (m, lags + 1, cells)."""
        edges = np.cumsum([len(each.cells) for each in self.variables])
        parts = np.split(rows.reshape(len(rows), self.lags + 1, -1), edges[:-1], axis=2)
        return zip(self.variables, parts, strict=True)

    def _rebuilt(self, series: Array, ends: Array, time_axis: Any) -> Any:
        """The fields along a time axis, from the values of the series at some of its positions."""
        times = axes.times_of(time_axis, time_axis.dims[0])
        design = BaselineTerms(*self.terms).at(times)
        # With lags the model has a mean of its own, which joins as one more mode.
        rows = np.vstack([self._unmixing @ self.unweighted, self.model.mean / self._roots])
        series, fields = np.column_stack([series, np.ones(len(series))]), []
        for variable, maps in self._by_variable(rows):
            values = self._lags.averaged(series, maps, ends, times)
            values += design @ variable.baseline
            field = variable.on_grid(values, time_axis.dims).assign_coords(time_axis.coords)
            fields.append(field.rename(variable.name).assign_attrs(variable.attrs))
        return fields if self.several else fields[0]

    def _maps(self, rows: Array, name: str, meaning: str, in_units: bool = False) -> Any:
        leading = {"mode": self._numbers} | ({"lag": np.arange(self.lags + 1)} if self.lags else {})
        found = []
        for variable, values in self._by_variable(rows.astype(self.model.components.dtype)):
            maps = variable.on_grid(
                values if self.lags else values[:, 0], tuple(leading), **leading
            )
            maps.name, maps.attrs["long_name"] = name, meaning
            if in_units and variable.attrs.get("units"):
                maps.attrs["units"] = variable.attrs["units"]
            maps.values.setflags(write=False)
            found.append(maps)
        return found if self.several else found[0]

    def _series(self, scores: Array, time_axis: Any) -> Any:
        series = type(time_axis)(
            scores @ self.mixing,
            time_axis.coords,
            (*time_axis.dims, "mode"),
            name="series",
            attrs={"long_name": "principal component"},
        )
        series.coords["mode"] = self._numbers
        return series
