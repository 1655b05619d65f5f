"""A sheet of all the sentences, each beside its section's title, and a sheet for each table."""

from eckart.files.atomic import PathLike
from eckart.files.writers.table import write_workbook
from eckart.present.language import Wording
from eckart.present.page import Code, Page, Shaded
from eckart.results.grid import Grid


def write(page: Page, path: PathLike) -> None:
    say, titles, sentences, grids = Wording(page.lang), [], [], []
    for section in page.sections:
        for part in filter(None, section.parts):
            if isinstance(part, str | Code):
                titles.append(section.title)
                sentences.append([part if isinstance(part, str) else part.text])
            elif isinstance(part, Grid | Shaded):
                grid = part.grid if isinstance(part, Shaded) else part
                grids.append(grid._replace(rows=grid.rows[: len(grid.cells)]))
    summary = Grid(say("Summary"), titles, [say("Text")], sentences, corner=say("Section"))
    write_workbook(path, [summary, *grids])
