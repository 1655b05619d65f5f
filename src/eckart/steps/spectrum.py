"""A step on whole rows must not mix a spectrum with a column beside it, such as a response."""

from collections.abc import Container
from dataclasses import replace

from eckart.messages import Remark, log
from eckart.names import Names
from eckart.numbered import beside_spectrum
from eckart.sources.containers import with_columns
from eckart.sources.source import Source
from eckart.sources.tables import Rows
from eckart.steps.step import Steps

SPECTRAL_STEPS = ("snv", "msc", "savgol")


def set_aside(steps: Steps, columns: Names | None, taken: Container[object] = ()) -> list[Remark]:
    """A remark whose `names` are the columns to leave out of the steps, if there are any.

    Args:
        taken: columns that have a role of their own already.
    """
    on_rows = [step.name for step in steps if step.acts_on == "row"]
    is_known = any(name in SPECTRAL_STEPS for name in on_rows)
    beside = beside_spectrum(columns, is_known=is_known) if on_rows else ()
    if not (names := tuple(name for name in beside if name not in taken)):
        return []
    template = "Set aside, as no part of the spectrum that the steps work on: {names}."
    log(remark := Remark("spectrum-alone", template, names=names))
    return [remark]


def spectrum_rows(table: Rows, steps: Steps) -> Rows:
    """The table with such columns among its others, and a remark on them."""
    for remark in set_aside(steps, table.columns):
        table = replace(table.without(remark.names), sheet_remarks=(*table.sheet_remarks, remark))
    return table


def spectrum_source(source: Source, steps: Steps) -> tuple[Source, list[Remark]]:
    """The source without such columns, and a remark on them."""
    remarks = set_aside(steps, source.columns)
    for remark in remarks:
        kept = tuple(name for name in source.columns or () if name not in remark.names)
        source = with_columns(source, kept)
    return source, remarks
