"""The languages of plots and reports. Phrases are written in English and looked up for others."""

import tomllib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

from eckart.checks import check_choice
from eckart.messages import Remark, filled

LANGUAGES = ("en", "zh")


@dataclass(frozen=True)
class Wording:
    """`say = Wording("zh")`, then `say("{count} rows", count=3)`."""

    lang: str = "en"

    def __post_init__(self) -> None:
        check_choice("lang", self.lang, LANGUAGES)

    def __call__(self, phrase: str, **values: Any) -> str:
        return catalogue(self.lang).get(phrase, phrase).format(**values)

    def remark(self, remark: Remark) -> str:
        """A remark in this language. It stays in English if its code has no translation."""
        template = catalogue(self.lang, "codes").get(remark.code, remark.template)
        return filled(template, remark.values, self.listed)

    def sentence(self, remark: Remark) -> str:
        """A remark with a capital and a full stop, which those of a file's reader lack."""
        text = capitalised(self.remark(remark))
        return text if text.endswith((".", "。")) else f"{text}."

    def listed(self, names: Iterable[Any], most: int = 8) -> str:
        """Names as a sentence lists them: a, b and c."""
        texts = [shortened(name) for name in names]
        comma = self(", ")
        if len(texts) > most:
            first = comma.join(texts[: most - 1])
            return self("{names} and {count:,} more", names=first, count=len(texts) - most + 1)
        if len(texts) < 2:
            return "".join(texts)
        return self("{names} and {last}", names=comma.join(texts[:-1]), last=texts[-1])

    def paragraph(self, sentences: Iterable[str]) -> str:
        return self(" ").join(filter(None, sentences))


def capitalised(sentence: str) -> str:
    return sentence[:1].upper() + sentence[1:]


def shortened(name: Any, longest: int = 80) -> str:
    """A name for a sentence. A long one loses its middle, since names often differ at the end."""
    text, tail = str(name), longest // 3
    return text if len(text) <= longest else f"{text[: longest - tail - 1]}…{text[-tail:]}"


def catalogue(lang: str, table: str = "phrases") -> dict[str, str]:
    """A table of a language's translations: "phrases", or remarks' "codes"."""
    return {} if lang == "en" else _tables(lang)[table]


@cache
def _tables(lang: str) -> dict[str, dict[str, str]]:
    """The tables of a language's folder, which has a file for each subject."""
    tables: dict[str, dict[str, str]] = defaultdict(dict)
    for file in (files(__package__) / "templates" / lang).iterdir():
        for name, table in tomllib.loads(file.read_text("utf-8")).items():
            tables[name] |= table
    return tables
