"""The report's sections in order, and the files that they go to."""

import os
from collections.abc import Hashable, Sequence
from pathlib import Path

from eckart.checks import check_choice
from eckart.files.atomic import PathLike
from eckart.interpret.analysis.result import Analysis
from eckart.names import find_columns
from eckart.present.language import Wording
from eckart.present.page import Code, Page, Part, Section, Shaded
from eckart.present.report import components, observations, pictures
from eckart.present.report.findings import facts, findings
from eckart.present.report.provenance import method_section, reading_section
from eckart.present.report.spss import spss_sections
from eckart.present.report.subject import Subject, default_groups
from eckart.results.result import Grid

EXTENSIONS = (".html", ".htm", ".xlsx")


def save_report(
    analysis: Analysis,
    path: PathLike,
    *,
    lang: str = "en",
    like: str | None = None,
    groups: Hashable | None = None,
    intervals: bool = False,
    command: str | None = None,
) -> None:
    """Write a report of an analysis. A failure leaves any older file whole.

    Args:
        path: ends in .html for a page that needs no other file, or in .xlsx for its tables.
        lang: "en" or "zh".
        like: "spss" for the tables of SPSS's factor procedure, under its titles.
        groups: a column that was not analysed, to colour the rows by. By default it is the first
            that has groups.
        intervals: add bootstrap intervals for the eigenvalues and the loadings.
        command: the command line to show as the way to make the report again.
    """
    check_choice("like", like, (None, "spss"))
    extension, origin = Path(path).suffix.lower(), analysis.origin
    if extension not in EXTENSIONS:
        raise ValueError(f"cannot write {path}: end its name in .html or .xlsx")
    if os.path.isfile(path) and os.path.isfile(origin.name) and os.path.samefile(path, origin.name):
        raise ValueError(f"cannot write {path}: it is the analysed file, so give another name")
    if groups is None:
        groups = next(iter(analysis.groups), None) or default_groups(origin.others)
    else:
        groups = find_columns([groups], tuple(origin.others), "groups")[0]
    subject = Subject(analysis, Wording(lang), extension == ".xlsx", groups, intervals, command)
    sections = _sections(subject, like)
    if subject.for_workbook:
        from eckart.files.writers.table import write_workbook

        write_workbook(path, _sheets(sections, subject.say))
    else:
        title = subject.say("Principal component analysis")
        Page(title, subject.file_name, sections, lang).save(path)


def _sections(subject: Subject, like: str | None) -> list[Section]:
    opening: list[Part] = [*facts(subject), *findings(subject), *pictures.overview(subject)]
    body: list[Section | None]
    if like == "spss":
        body = [*spss_sections(subject), observations.supplementary_section(subject)]
    else:
        body = [
            components.count_section(subject),
            components.variable_section(subject),
            components.rotation_section(subject),
            observations.row_section(subject),
            observations.supplementary_section(subject),
            observations.correlation_section(subject),
        ]
    summary = Section(subject.say("What was found"), opening)
    every = [summary, *body, reading_section(subject), method_section(subject)]
    return [
        Section(section.title, [part for part in section.parts if part])
        for section in every
        if section is not None and section.parts
    ]


def _sheets(sections: Sequence[Section], say: Wording) -> list[Grid]:
    """A sheet of all the sentences, each beside its section's title, and a sheet for each table."""
    titles, sentences, grids = [], [], []
    for section in sections:
        for part in section.parts:
            if isinstance(part, str | Code):
                titles.append(section.title)
                sentences.append([part if isinstance(part, str) else part.text])
            elif isinstance(part, Grid | Shaded):
                grid = part.grid if isinstance(part, Shaded) else part
                grids.append(grid._replace(rows=grid.rows[: len(grid.cells)]))
    return [Grid(say("Summary"), titles, [say("Text")], sentences, corner=say("Section")), *grids]
