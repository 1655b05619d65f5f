"""The library's messages are worded for Python. These are their words for the command line."""

import re
from collections.abc import Collection

# In order: each pattern, and what takes its place.
REWORDINGS = (
    (r"\bk \(n_components\)", "-k"),
    (r" \(n_(samples|features)\)", ""),
    (r"\bk=(?=\S)", "-k "),
    (r"\b(with|larger|smaller|count) k\b", r"\1 -k"),
    (r"\bNone for all\b", "all"),
    (r"\bpass n_rows(?: to from_matrix)?", "give --rows"),
    (r"\. Pass data to pca\(\) itself", ": pass --no-matrix to read it as data"),
    (r", or pass an array in the fitted order", ""),
    (r"\ba variance needs more rows than ddof=1,", "a variance needs two rows or more,"),
    (r" \(weights count as rows\), or pass ddof=0", ""),
    (r"\bX has (\d+) features,", r"it has \1 columns of numbers,"),
    (r" is expecting (\d+) features as input", r" expects \1"),
    (r"\bset it to NaN and choose how missing cells are treated", "leave the cell empty"),
)
ARGUMENT = re.compile(r"""\b([a-z_]+)=("[^"]*"|'[^']*'|[\w.+-]*\w)""")
SUBJECT = re.compile(r"^([a-z_]+)(?= cannot be | has \d| is \d)")
QUOTED = r"(?<![\w=])'[^']*'"


def reworded(message: str, flags: Collection[str], paths: Collection[str] = ()) -> str:
    """A message in which arguments are spelled as a command's `flags`, and rows count from 1.

    The `paths` and whatever stands in quotes are the user's own text, and stay as they are.
    """
    own = "|".join([QUOTED, *map(path_pattern, sorted(paths, key=len, reverse=True))])
    parts = re.split(f"({own})", message)
    parts[::2] = [_reworded(part, flags) for part in parts[::2]]
    return "".join(parts)


def path_pattern(path: str) -> str:
    return rf"(?<!\w){re.escape(path)}(?!\w)"


def _reworded(text: str, flags: Collection[str]) -> str:
    def as_flag(match: re.Match[str]) -> str:
        name, *values = (group.strip("\"'") for group in match.groups())
        flag = ("--no-" if values == ["False"] else "--") + name.replace("_", "-")
        words = [flag] if values in (["True"], ["False"]) else [flag, *values]
        return " ".join(words) if flag in flags else match[0]

    for pattern, replacement in REWORDINGS:
        text = re.sub(pattern, replacement, text)
    text = re.sub(r"at row index (\d+)", lambda row: f"in data row {int(row[1]) + 1}", text)
    return SUBJECT.sub(as_flag, ARGUMENT.sub(as_flag, text))
