"""The report's sections in order, and the file that they go to."""

from eckart.checks import check_choice, check_switches
from eckart.files.atomic import PathLike
from eckart.interpret.analysis.statistics import Statistics
from eckart.names import find_columns
from eckart.present.page import Page, Part, Section
from eckart.present.report import components, covariates, observations, outliers, pictures
from eckart.present.report.findings import facts, findings
from eckart.present.report.provenance import method_section, reading_section
from eckart.present.report.spss import spss_sections
from eckart.present.report.subject import Choices, Subject, default_groups, group_columns
from eckart.present.saving import save_page, writer_for

MOST_DEFAULT_SHAPES = 5


def save_report(analysis: Statistics, path: PathLike, choices: Choices) -> None:
    save_page(report_page(analysis, choices, writer_for(path, analysis.origin.name)), path)


def report_page(analysis: Statistics, choices: Choices, writer: str = "html") -> Page:
    check_choice("like", choices.like, (None, "spss"))
    check_switches(
        intervals=choices.intervals,
        spectrum=choices.spectrum or False,
        series=choices.series or False,
    )
    choices = _with_columns(analysis, choices)
    subject = Subject(
        analysis=analysis,
        choices=choices,
        for_workbook=writer == "workbook",
        for_paper=writer == "word",
    )
    opening: list[Part] = [*facts(subject), *findings(subject), *pictures.lead(subject)]
    opening += pictures.overview(subject)
    if choices.like == "spss":
        body = [*spss_sections(subject), covariates.section(subject), outliers.section(subject)]
    else:
        body = [
            components.count_section(subject),
            outliers.section(subject),
            components.variable_section(subject),
            components.rotation_section(subject),
            observations.row_section(subject),
            covariates.section(subject),
            observations.correlation_section(subject),
        ]
    sections = [
        Section(subject.say("What was found"), opening),
        *body,
        reading_section(subject),
        method_section(subject),
    ]
    return Page(
        subject.say("Principal component analysis"), subject.file_name, sections, choices.lang
    )


def _with_columns(analysis: Statistics, choices: Choices) -> Choices:
    """With the columns that colour and shape the rows. A sample sheet gives both by default."""
    others, groups, shapes = analysis.origin.others, choices.groups, choices.shapes
    if groups is None:
        groups = next(iter(analysis.groups), None) or default_groups(others)
    if shapes is None and isinstance(groups, str):
        sheet = group_columns({n: others[n] for n in analysis.origin.meta if n != groups})
        shapes = next((name for name, count in sheet if count <= MOST_DEFAULT_SHAPES), None)
    given = {"groups": groups, "shapes": shapes}
    for option, value in given.items():
        if isinstance(value, str | int):
            given[option] = str(find_columns([value], tuple(others), option)[0])
    return choices._replace(**given)
