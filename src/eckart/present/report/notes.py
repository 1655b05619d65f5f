"""What the analysis and the file's reader have to say, in the report's language."""

from collections import defaultdict

from eckart.messages import Remark, filled
from eckart.present.language import Wording, catalogue
from eckart.present.report.subject import Subject
from eckart.remarks import ENGLISH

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


def worded(remark: Remark, say: Wording) -> str:
    """A remark of the analysis; of one on a part that is not defined, only the reason."""
    phrase = catalogue(say.lang, "codes").get(remark.code, ENGLISH[remark.code])
    return filled(phrase, remark.values, say.listed)


def reasons(subject: Subject, *parts: str) -> str:
    """Why each of these parts is not defined, if it is not: a sentence for each reason."""
    say, undefined, lacking = subject.say, subject.analysis.undefined, defaultdict(list)
    for part in parts:
        if part in undefined:
            lacking[worded(undefined[part], say)].append(say(PARTS[part]))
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
    return say.paragraph(map(_capitalised, sentences))


def reader_remark(remark: Remark, say: Wording) -> str:
    """A reader's remark as a sentence."""
    sentence = say.remark(remark)
    return sentence if sentence.endswith("。") else _capitalised(f"{sentence}.")


def _capitalised(sentence: str) -> str:
    return sentence[:1].upper() + sentence[1:]
