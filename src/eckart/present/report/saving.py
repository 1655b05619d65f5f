"""The report's sections in order, and the files that they go to."""

from collections.abc import Hashable

from eckart.checks import check_choice
from eckart.files.atomic import PathLike
from eckart.interpret.analysis.statistics import Statistics
from eckart.names import find_columns
from eckart.present.language import Wording
from eckart.present.page import Page, Part, Section
from eckart.present.report import components, observations, pictures
from eckart.present.report.findings import facts, findings
from eckart.present.report.provenance import method_section, reading_section
from eckart.present.report.spss import spss_sections
from eckart.present.report.subject import Subject, default_groups
from eckart.present.saving import save_page, writer_for


def save_report(
    analysis: Statistics,
    path: PathLike,
    *,
    lang: str = "en",
    like: str | None = None,
    groups: Hashable | None = None,
    intervals: bool = False,
    command: str | None = None,
) -> None:
    """As `Analysis.save_report`. `command` is shown as the way to make the report again."""
    check_choice("like", like, (None, "spss"))
    origin = analysis.origin
    writer = writer_for(path, origin.name)
    if groups is None:
        groups = next(iter(analysis.groups), None) or default_groups(origin.others)
    else:
        groups = find_columns([groups], tuple(origin.others), "groups")[0]
    subject = Subject(
        analysis=analysis,
        say=Wording(lang),
        for_workbook=writer == "workbook",
        groups=None if groups is None else str(groups),
        with_intervals=intervals,
        command=command,
    )
    title = subject.say("Principal component analysis")
    save_page(Page(title, subject.file_name, _sections(subject, like), lang), path)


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
    return [section for section in every if section is not None]
