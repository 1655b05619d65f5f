"""Start the page, on a file or on an analysis."""

from typing import Any

from eckart.interpret.analysis.statistics import Statistics
from eckart.present.explore.dataset import Dataset, default_look
from eckart.present.explore.explorer import Explorer
from eckart.present.explore.state import Look, Settings
from eckart.system.extras import require


def serve(lang: str = "en", port: int = 0) -> Any:
    """An `Exploration` without a table. Port 0 is any that is free."""
    require("bokeh", "explore")
    from eckart.present.explore.web.server import Exploration

    return Exploration(Explorer(lang), port)


def choices_of(analysis: Statistics) -> tuple[Dataset, Settings, Look]:
    """The table and the choices that give this analysis again."""
    if analysis.given is None:
        raise ValueError("a matrix has no rows to explore: analyse the table itself")
    given = analysis.given
    data = Dataset(given.rows, arguments=given.arguments)
    settings = Settings(
        k=given.k,
        scale=given.scale,
        steps=tuple(map(str, analysis.model.steps)),
        missing=given.missing,
        rotation=None if analysis.rotated is None else analysis.rotated.method,
        rows_out=tuple(analysis.supplementary_rows.tolist()),
    )
    groups = next(iter(analysis.groups), None)
    return data, settings, default_look(data) if groups is None else Look(colour=groups)


def explore(analysis: Statistics, lang: str, port: int) -> Any:
    choices, page = choices_of(analysis), serve(lang, port)
    page.worker.submit(page.worker.explorer.begin, *choices).result()
    return page
