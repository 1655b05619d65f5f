"""Table files for the readers' tests."""

import csv
import gzip
import io
from dataclasses import dataclass

import numpy as np

from eckart.files import reading
from eckart.files.layout import grid, rows
from eckart.files.readers import parquet_batches
from eckart.files.text import fast_path as bulk
from eckart.files.text import streams


def force_small_batches(monkeypatch, block=300):
    """Send even a tiny file the way of a large one: through polars, in many batches."""
    monkeypatch.setattr(streams, "BLOCK_BYTES", block)
    monkeypatch.setattr(grid, "BULK_BYTES", 0)
    monkeypatch.setattr(bulk, "SMALLEST_BLOCK", block // 3)
    monkeypatch.setattr(rows, "GROUP_CELLS", 20)
    monkeypatch.setattr(parquet_batches, "BATCH_BYTES", 200)
    monkeypatch.setattr(reading, "SMALLEST_BATCH_BYTES", 1)


@dataclass
class Known:
    """A file's bytes, and the table that they hold."""

    data: bytes
    values: np.ndarray
    columns: list
    labels: list | None


def _spelled(number, style, decimal):
    text = f"{abs(number):,.2f}" if style.startswith("group") else f"{abs(number):.2f}"
    gap = {"group space": "\u202f", "group apostrophe": "'"}.get(style, ".,"[decimal == "."])
    text = text.translate({ord(","): gap, ord("."): decimal})
    text = {"percent": f"{text}%", "dollar": f"${text}", "euro": f"{text} €"}.get(style, text)
    if number >= 0:
        return text
    return {"brackets": f"({text})", "minus": f"\u2212{text}"}.get(style, f"-{text}")


class _Dice:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def chance(self, probability=0.25):
        return self.rng.random() < probability


def _cells(dice, values, decimal, is_spaced, is_unicode):
    styles = ["plain"] * 4 + ["group", "group apostrophe", "percent", "dollar", "brackets"]
    styles += ["group space", "minus", "euro"] * is_unicode
    marks = ["NA", "N/A", "?", ".", "..", "-", "#N/A"] + [""] * 5 * (not is_spaced)
    columns = []
    for column in values.T:
        style, mark = dice.pick(*styles), dice.pick(*marks)
        columns.append([mark if np.isnan(x) else _spelled(x, style, decimal) for x in column])
    return [list(row) for row in zip(*columns, strict=True)]


def _text(dice, table, separator):
    """Rows as lines, with what people put above, between and below them."""
    is_spaced = separator == " "
    quoting = csv.QUOTE_ALL if dice.chance(0.3) else csv.QUOTE_MINIMAL

    def line(cells):
        if is_spaced:
            quoted = ['"' + cell.replace('"', '""') + '"' for cell in cells]
            pairs = zip(cells, quoted, strict=True)
            return "".join(
                " " * dice.pick(1, 3) + (c if len(c.split()) == 1 else q) for c, q in pairs
            )
        text = io.StringIO()
        csv.writer(text, delimiter=separator, quoting=quoting, lineterminator="\n").writerow(cells)
        return text.getvalue()[:-1]

    if not is_spaced and dice.chance(0.15):
        table = [[*row, ""] for row in table]
    padding = [""] * (len(table[-1]) - 1) * (not is_spaced and dice.chance(0.5))
    lines = list(map(line, table))
    for extra in ("", "# checked", separator * len(padding)):
        if dice.chance(0.15):
            lines.insert(dice.rng.integers(3, len(lines)), extra)
    if dice.chance():
        lines = [line(["Survey of 2020: results", *padding]), *[""] * dice.chance(0.5), *lines]
    if dice.chance():
        lines += [*[""] * dice.chance(0.5), line(["Source: the office", *padding])]
    if not is_spaced and dice.chance(0.1):
        lines.insert(0, f"sep={separator}")
    end = dice.pick("\n", "\r\n", "\r")
    return end.join(lines) + end * dice.pick(0, 1, 3)


def quirky_table(seed):
    """A random table, saved with a random combination of quirks."""
    dice = _Dice(seed)
    rng, pick, chance = dice.rng, dice.pick, dice.chance
    n, p = rng.integers(8, 60), rng.integers(2, 7)
    values = np.round(rng.normal(size=(n, p)) * 10.0 ** rng.integers(0, 6, p), 2)
    gaps = rng.random((n, p)) < pick(0, 0, 0.1)
    gaps[:, rng.integers(p)] = False
    values[gaps] = np.nan
    separator, decimal = pick(",", ";", "\t", " ", "|"), pick(".", ".", ",")
    encoding = pick("utf-8", "utf-8-sig", "utf-16", "gbk", "cp1252")
    body = _cells(dice, values, decimal, separator == " ", encoding.startswith("utf"))

    has_header = chance(0.85)
    words = {"gbk": "地区生产总值", "cp1252": "Température à l'été"}.get(encoding, "size")
    names = pick([f"{words}{j}" for j in range(p)], [f"{words}, {j}\nkg" for j in range(p)])
    header, units, labels = list(names), [pick("kg", "(cm)", "%")] * p, None
    total = [_spelled(x, "plain", decimal) for x in np.nansum(values, axis=0)]
    if chance(0.6):
        stems = {"gbk": "北京市", "cp1252": "Côte à Région "}
        stem = stems.get(encoding, pick("row ", 'a "b", ', "x\ny"))
        labels = [f"{stem}{i}" for i in range(n)]
        body = [[label, *row] for label, row in zip(labels, body, strict=True)]
        header, units, total = [pick("", "name"), *header], ["unit", *units], ["Total", *total]
    extras = {"id": 1000 + rng.permutation(n), "group": rng.choice(["a", "b c"], n)}
    for name, cells in (extras | {"nothing": [""] * n}).items():
        if has_header and chance():
            body = [[*row, str(cell)] for row, cell in zip(body, cells, strict=True)]
            header, units, total = [*header, name], [*units, ""], [*total, ""]
    if labels and has_header and header[0] == "" and "nothing" not in header and chance(0.5):
        header = header[1:]
    elif has_header and chance():
        body.insert(0, units)
    if labels and chance():
        body.append(total)
    data = _text(dice, [header, *body] if has_header else body, separator).encode(encoding)
    names = names if has_header else [f"V{j + 1 + bool(labels)}" for j in range(p)]
    return Known(gzip.compress(data) if chance(0.1) else data, values, names, labels)


def as_csv(*rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def readings(n_rows, n_columns, seed=0):
    """Related measurements of about 50, with two decimals."""
    rng = np.random.default_rng(seed)
    return (50 + 4 * rng.normal(size=(n_rows, 1)) + 2 * rng.normal(size=(n_rows, n_columns))).round(
        2
    )


def beside(labels, values):
    """Rows of numbers, each after its label or its tuple of labels."""
    labels = [label if isinstance(label, tuple) else (label,) for label in labels]
    return [[*label, *row] for label, row in zip(labels, np.asarray(values).tolist(), strict=True)]


def codes_of(table):
    return [remark.code for remark in table.remarks]
