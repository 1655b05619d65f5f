"""What every result shares: it is frozen, it prints as tables, and it can be saved."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from eckart.files.atomic import PathLike
from eckart.messages import Remark
from eckart.results.grid import Grid as Grid
from eckart.schema import Saved


@dataclass(frozen=True)
class Summary:
    """A headline, tables, and closing sentences. Long tables are cut short when shown."""

    title: str
    grids: Sequence[Grid] = ()
    notes: Sequence[str] = ()

    def __repr__(self) -> str:
        from eckart.present.text import as_text

        return as_text(self.title, self.grids, self.notes)

    def _repr_html_(self) -> str:
        from eckart.present.text import as_html

        return as_html(self.title, self.grids, self.notes)


class Result(Saved):
    """The base of results, each of which is a `@record`."""

    def __post_init__(self) -> None:
        """Make the arrays read-only. They must be the result's own, never the user's."""
        for name, value in self.__dict__.items():
            if (kind := type(value)) is np.ndarray:
                # Naming the argument `write` takes three times as long, which tiny fits feel.
                value.setflags(False)
            elif (kind is tuple or kind is list) and value and type(value[0]) is np.ndarray:
                self.__dict__[name] = _frozen_items(value)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        Result.__post_init__(self)

    def summary(self) -> Summary:
        """What printing shows."""
        raise NotImplementedError

    def save(self, path: PathLike) -> None:
        """Write a file that `eckart.load` reads. A failure leaves any older file whole."""
        from eckart.files.container import write_record

        write_record(path, _stored(self))

    def __repr__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()


def _frozen_items(items: Sequence[Any]) -> Sequence[Any]:
    """Arrays alone become a list, though a file holds every sequence as a tuple."""
    arrays = [item for item in items if type(item) is np.ndarray]
    for array in arrays:
        array.setflags(write=False)
    return arrays if len(arrays) == len(items) else items


def _stored(value: Any) -> Any:
    from eckart.files.container import Record

    if isinstance(value, Remark):
        return Record("remark", _stored(vars(value)))
    if isinstance(value, Saved):
        own = {field.name: getattr(value, field.name) for field in fields(value)}  # type: ignore[arg-type]
        return Record(value.kind, _stored(own))
    if isinstance(value, dict):
        return {key: _stored(item) for key, item in value.items()}
    return [_stored(item) for item in value] if isinstance(value, tuple | list) else value
