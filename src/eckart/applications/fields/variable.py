"""The variables of an EOF analysis: how they are taken in, and how each lies on its grid."""

from collections.abc import Sequence
from functools import reduce
from typing import Annotated, Any, ClassVar

import numpy as np

from eckart.applications.fields import axes
from eckart.applications.fields.coordinates import labelled
from eckart.arrays import Array
from eckart.schema import Saved, integers, positive, record


@record
class FieldVariable(Saved):
    """One variable, of whose cells c are not masked.

    Attributes:
        cells: (c,) their flat positions in the grid.
        roots: (c,) what their anomalies are multiplied by: the square roots of their weights,
            over their standard deviations if they are scaled.
        baseline: (terms, c) the means and the trend that were removed.
        dims, shape: the field's, with time first.
        coordinates, name, attrs: the field's, as plain values.
        weighting: a few words on the weights.
    """

    kind: ClassVar[str] = "field variable"

    cells: Annotated[Array, "c", integers]
    roots: Annotated[Array, "c", positive]
    baseline: Annotated[Array, "_ c"]
    dims: Annotated[tuple[str, ...], "axes"]
    shape: Annotated[tuple[int, ...], "axes"]
    coordinates: dict[str, Any]
    name: str | None
    attrs: dict[str, str]
    weighting: str

    def on_grid(self, values: Array, dims: tuple[str, ...], **coordinates: Any) -> Any:
        """(..., c) values as a DataArray with these `dims` before those of space; NaN if masked."""
        leading, space = values.shape[:-1], self.shape[1:]
        maps = np.full((*leading, np.prod(space, dtype=int)), np.nan, values.dtype)
        maps[..., self.cells] = values
        own = {
            name: entry
            for name, entry in self.coordinates.items()
            if self.dims[0] not in entry["dims"]
        }
        return labelled(maps.reshape(leading + space), dims + self.dims[1:], own, **coordinates)

    def time_axis(self) -> Any:
        """An empty DataArray along the fitted times, with their coordinates."""
        own = {name: entry for name, entry in self.coordinates.items() if entry["dims"]}
        return labelled(np.broadcast_to(0, self.shape[:1]), self.dims[:1], own)

    def matched(self, field: Any, is_dated: bool) -> Any:
        """A new field with time first and its cells in the fitted order. A map becomes one time.

        Args:
            is_dated: whether the baseline depends on the time, which a map must then have.
        """
        space = self.dims[1:]
        others = [dim for dim in field.dims if dim not in space]
        if len(others) > 1 or not set(space) <= set(field.dims):
            raise ValueError(
                f"the field has the dimensions {field.dims}, where {self.dims} were fitted"
            )
        if not others:
            field, others = _with_time(field, self.dims[0], is_dated), [self.dims[0]]
        grid = self.on_grid(self.roots, ())
        return axes.on_grid(field, grid, "the new field").transpose(others[0], *space)

    def check_loaded(self) -> None:
        # xarray judges the axes, on a field that takes no memory.
        field = labelled(np.broadcast_to(0, self.shape), self.dims, self.coordinates)
        if len({*self.dims, "mode"}) <= len(self.dims) or set(self.coordinates) - set(field.coords):
            raise ValueError("axes that are repeated or unknown")
        if np.diff(self.cells, prepend=-1, append=field[0].size).min() <= 0:
            raise ValueError("cells that are out of order, or outside the grid")


def at_common_times(fields: list[Any]) -> list[Any]:
    """Fields with time first, at the times that they all have, named as in the first."""
    if len(fields) == 1:
        return fields
    dim = fields[0].dims[0]
    fields = [each if each.dims[0] == dim else each.rename({each.dims[0]: dim}) for each in fields]
    indexes = [each.indexes[dim] for each in fields if dim in each.indexes]
    if len(indexes) == len(fields) and not all(map(indexes[0].equals, indexes)):
        common = reduce(lambda one, other: one[one.isin(other)], indexes)
        if not len(common) or not all(index.is_unique for index in indexes):
            raise ValueError(
                f"the variables have no times in common, or repeat some: give them one {dim!r}"
            )
        return [each.sel({dim: common}) for each in fields]
    if len(lengths := {len(each) for each in fields}) > 1:
        raise ValueError(f"the variables have {sorted(lengths)} times: give them one {dim!r}")
    return fields


def titles_of(variables: Sequence[FieldVariable]) -> list[str]:
    """The variables' names, numbered where they are absent or alike."""
    names = [variable.name for variable in variables]
    return [
        name if name and names.count(name) == 1 else f"{name or 'field'}{number}"
        for number, name in enumerate(names, 1)
    ]


def time_axis_of(field: Any, dim: str) -> Any:
    """An empty DataArray along a field's times, with their coordinates."""
    others = [name for name, each in field.coords.items() if each.dims != (dim,)]
    coordinates = field.drop_vars(others).coords
    return type(field)(np.broadcast_to(0, field.sizes[dim]), coordinates, dim)


def _with_time(single: Any, dim: str, is_dated: bool) -> Any:
    """A single map as a field of one step, which keeps its date."""
    dates = [name for name, each in single.coords.items() if not each.ndim and axes.has_dates(each)]
    if dim not in single.coords and dates:
        single = single.assign_coords({dim: single[dates[0]].variable})
    if dim not in single.coords and is_dated:
        raise ValueError(f"the means or the trend need the map's time: give it a {dim!r}")
    return single.expand_dims(dim)
