"""Why parts of a report are missing, in its language."""

from collections import defaultdict

from eckart.present.language import capitalised
from eckart.present.report.subject import Subject
from eckart.remarks import remark

PARTS = {
    "kmo": "KMO",
    "bartlett": "Bartlett's test",
    "rows": "the table of scores",
    "intervals": "the bootstrap",
    "v-test": "the v-test",
    "parallel": "parallel analysis",
    "mle": "Minka's rule",
    "gavish-donoho": "the Gavish-Donoho rule",
    "cv": "cross-validation",
}


def reasons(subject: Subject, *parts: str) -> str:
    """Why each of these parts is not defined, if it is not: a sentence for each reason."""
    say, undefined, lacking = subject.say, subject.analysis.undefined, defaultdict(list)
    for part in parts:
        if part in undefined and (part != "intervals" or subject.with_intervals):
            reason = remark(undefined[part].code, undefined[part].names)
            lacking[say.remark(reason)].append(say(PARTS[part]))
    sentences = (
        say(
            "{parts} is not available: {why}."
            if len(names) == 1
            else "{parts} are not available: {why}.",
            parts=say.listed(names),
            why=why,
        )
        for why, names in lacking.items()
    )
    return say.paragraph(map(capitalised, sentences))
