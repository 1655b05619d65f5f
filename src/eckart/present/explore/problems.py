"""How an error, or a question of the reader's, is put on the page."""

import logging
from dataclasses import replace
from typing import Any, NamedTuple

from eckart.files.options import ReadOptions
from eckart.files.questions import QuestionError
from eckart.messages import FrontEnd
from eckart.names import one_or_many
from eckart.present.language import Wording, capitalised

EXPECTED = (ValueError, OSError, MemoryError, ModuleNotFoundError)
# The control for each argument that a message may name.
CONTROLS = {
    "k": "Components to keep",
    "scale": "Scaling",
    "steps": "Steps",
    "missing": "Missing cells",
    "rotation": "Rotation",
    "nonzeros": "Variables in each",
    "sheet": "Sheet",
    "label": "Column of names",
    "columns": "Columns to read",
    "exclude": "Columns to skip",
    "na": "Missing codes, with ; between",
    "encoding": "Encoding",
    "decimal": "Decimal mark",
    "transpose": "Variables",
}
CHOICES = {
    ("scale", True): "Standardise",
    ("scale", False): "Centre only",
    ("missing", "fit"): "Estimate them",
    ("missing", "drop"): "Drop their rows",
    ("transpose", True): "In rows",
}


class PageFrontEnd(FrontEnd):
    """Messages name the page's controls, and count rows from 1."""

    is_command = True

    def __init__(self, say: Wording) -> None:
        self.say = say

    def argument(self, name: str, value: Any = ...) -> str:
        if not self.offers(name):
            return super().argument(name, value)
        label = self.say(CONTROLS[name]).partition(",")[0]
        if value is ...:
            return f"“{label}”"
        choice = CHOICES.get((name, value)) if isinstance(value, str | bool) else None
        return f"“{label}: {self.say(choice) if choice else value}”"

    def offers(self, name: str) -> bool:
        return name in CONTROLS

    def row(self, index: int) -> str:
        return f"in data row {index + 1}"


class Problem(NamedTuple):
    """What went wrong, and the question that would put it right, if there is one."""

    message: str
    question: QuestionError | None = None

    @classmethod
    def of(cls, error: Exception) -> "Problem":
        message = str(error)
        if not isinstance(error, EXPECTED):
            logging.getLogger("eckart").error("the page met a fault", exc_info=error)
            message = f"eckart has a fault, which it has logged ({type(error).__name__}: {error})"
        elif isinstance(error, MemoryError) and not message:
            message = "the memory ran out: use fewer rows or columns"
        # A message may start with a file's name, which keeps its case.
        message = message if "." in message.partition(" ")[0] else capitalised(message)
        return cls(message, error if isinstance(error, QuestionError) else None)

    def asked(self, say: Wording) -> tuple[str, list[str]]:
        """The question in words, and those of each answer."""
        assert self.question is not None
        option, choices = self.question.option, self.question.choices
        words: dict[Any, str] = {}
        if option == "sheet":
            text = say("Which sheet holds the table?")
        elif option == "encoding":
            text = say("Which encoding does the text have?")
        elif option == "decimal":
            text = say("Which is the decimal mark?")
            words = {".": say("Point (1.5)"), ",": say("Comma (1,5)")}
        elif option == "na":
            text = say("Does {code} stand for a missing cell?", code=choices[0])
            words = {"none": say("No, it is a reading"), choices[0]: say("Yes, it is missing")}
        else:
            text = say("This looks like a matrix. Are its rows observations?")
            words = {False: say("Yes, they are")}
        return text, [words.get(choice, choice) for choice in choices]

    def answered(self, options: ReadOptions, position: int) -> ReadOptions:
        assert self.question is not None
        option, choice = self.question.option, self.question.choices[position]
        # A file may have several codes for a missing cell, which are asked about in turn.
        answer: Any = (*one_or_many(options.na or ()), choice) if option == "na" else choice
        return replace(options, **{option: answer})
