"""Errors that one answer from the user puts right, so that a page can ask for it."""

from collections.abc import Sequence
from typing import Any

# Offered for text that is not in the encoding it was taken for.
ENCODINGS = ("utf-8", "gb18030", "big5", "shift_jis", "cp1252", "cp1251", "utf-16")


class QuestionError(ValueError):
    """The file can be read once the table option `option` is given one of the `choices`."""

    option: str = ""
    choices: Sequence[Any] = ()


def question(message: str, option: str, choices: Sequence[Any]) -> QuestionError:
    # An exception with arguments of its own could not be pickled, as Dask's workers need.
    error = QuestionError(message)
    error.option, error.choices = option, tuple(choices)
    return error
