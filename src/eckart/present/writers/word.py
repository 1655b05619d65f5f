"""A Word document, with numbered figures and editable tables in journals' three-line style."""

import io
from collections import Counter
from itertools import groupby
from typing import Any
from xml.sax.saxutils import escape

import docx
import numpy as np
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.shared import Cm, Emu, Inches, Pt, RGBColor
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image
from rich.cells import cell_len

from eckart.files.atomic import PathLike, replacing
from eckart.present.language import Wording
from eckart.present.page import Code, Fact, Page, Part, Picture
from eckart.present.text import printable
from eckart.present.writers.figures import drawn
from eckart.present.writers.tables import shown_table

PAPER, MARGIN = (Cm(21), Cm(29.7)), Cm(2.5)
TEXT_WIDTH = PAPER[0] - 2 * MARGIN
# A table has room for so many characters in a line, by the style of its cells. A wider one goes
# on below, and is set small if that takes fewer pieces.
LINE_CHARACTERS = {"Cell": 92, "SmallCell": 112}
# A thesis lists every ranked row, so a document's tables are longer than a page's.
MOST_ROWS = 1000
# A table of up to so many rows is kept on one page.
SHORT_ROWS = 30
DPI, PADDING = 220, 10
# Each style's size in points, and its Chinese font.
STYLES = {
    "Normal": (11, "SimSun"),
    "Title": (20, "SimHei"),
    "Subtitle": (11, "SimSun"),
    "Heading 1": (14, "SimHei"),
    "Caption": (9.5, "SimSun"),
}


def write(page: Page, path: PathLike) -> None:
    document = _Document(Wording(page.lang))
    word = document.word
    word.core_properties.title = printable(page.title)[:255]
    word.add_paragraph(printable(page.title), "Title")
    word.add_paragraph(printable(page.subtitle), "Subtitle")
    for section in page.sections:
        word.add_heading(printable(section.title))
        for are_facts, parts in groupby(filter(None, section.parts), lambda p: type(p) is Fact):
            (document.add_facts if are_facts else document.add_parts)(list(parts))
    with replacing(path) as temporary:
        word.save(str(temporary))


class _Document:
    def __init__(self, say: Wording) -> None:
        self.say, self.counts = say, Counter[str]()
        self.word: Any = docx.Document()
        self.word.core_properties.author = self.word.core_properties.comments = ""
        layout = self.word.sections[0]
        layout.page_width, layout.page_height = PAPER
        layout.left_margin = layout.right_margin = MARGIN
        layout.top_margin = layout.bottom_margin = MARGIN
        for name, (size, chinese) in STYLES.items():
            style = self.word.styles[name]
            # The template's own fonts come from its theme, which would override a name.
            style.element.get_or_add_rPr().get_or_add_rFonts().attrib.clear()
            style.font.name, style.font.size = "Times New Roman", Pt(size)
            style.font.color.rgb, style.font.italic = RGBColor(0, 0, 0), False
            style.element.rPr.rFonts.set(qn("w:eastAsia"), chinese)
        # This gives Chinese text the mainland's forms of characters and punctuation.
        self.word.styles.element.xpath("w:docDefaults//w:lang")[0].set(qn("w:eastAsia"), "zh-CN")
        footer = layout.footer.paragraphs[0]
        footer.alignment = WD_ALIGN_PARAGRAPH.CENTER
        footer._p.append(_field("PAGE", 1))
        self.word.styles["Caption"].font.bold = False
        self.word.styles["Heading 1"].paragraph_format.space_after = Pt(6)
        cell = self.word.styles.add_style("Cell", 1)
        cell.base_style, cell.font.size = self.word.styles["Normal"], Pt(9)
        spacing = cell.paragraph_format
        spacing.space_before, spacing.space_after, spacing.line_spacing = Pt(1.5), Pt(1.5), 1
        small = self.word.styles.add_style("SmallCell", 1)
        small.base_style, small.font.size = cell, Pt(7.5)

    def add_facts(self, facts: list[Any]) -> None:
        paragraph = self.word.add_paragraph()
        for fact in facts:
            paragraph.add_run(printable(fact.value)).bold = True
            paragraph.add_run(f" {printable(fact.meaning)}     ")

    def add_parts(self, parts: list[Part]) -> None:
        for part in parts:
            if isinstance(part, str):
                spacing = self.word.add_paragraph(printable(part)).paragraph_format
                # A heading and its first words stay with the table or the figure that they open.
                opens = part is parts[0] and len(parts) > 1 and not isinstance(parts[1], str)
                spacing.keep_with_next = opens or None
            elif isinstance(part, Code):
                font = self.word.add_paragraph().add_run(printable(part.text)).font
                font.name, font.size = "Consolas", Pt(9)
            elif isinstance(part, Picture):
                self._add_picture(part)
            elif not isinstance(part, Fact):
                self._add_table(shown_table(part, self.say, MOST_ROWS))

    def _add_picture(self, picture: Picture) -> None:
        png, image = io.BytesIO(), _cropped(picture)
        image.save(png, "png", compress_level=3)
        width, height = (Inches(0.85 * pixels / DPI) for pixels in image.size)
        shrink = min(1, TEXT_WIDTH / width, (PAPER[1] - 4 * MARGIN) / height)
        paragraph = self.word.add_paragraph()
        paragraph.alignment = WD_ALIGN_PARAGRAPH.CENTER
        paragraph.paragraph_format.keep_with_next = bool(picture.caption)
        shape = paragraph.add_run().add_picture(png, width=round(width * shrink))
        shape._inline.docPr.set("descr", printable(picture.caption))
        if picture.caption:
            self._add_caption(self.say("Figure"), picture.caption)

    def _add_caption(self, noun: str, text: str) -> Any:
        """Its number is a field, which Word renews when figures or tables are moved."""
        self.counts[noun] += 1
        caption = self.word.add_paragraph(f"{noun} ", "Caption")
        caption.alignment = WD_ALIGN_PARAGRAPH.CENTER
        caption._p.append(_field(f"SEQ {noun} \\* ARABIC", self.counts[noun]))
        caption.add_run(f"  {printable(text)}")
        return caption

    def _add_table(self, table: dict[str, Any]) -> None:
        spacing = self._add_caption(self.say("Table"), table["title"]).paragraph_format
        spacing.keep_with_next, spacing.space_before, spacing.space_after = True, Pt(8), Pt(4)
        groups = [group for group, count in table["spans"] for _ in range(count)]
        lines = [[table["corner"], *(name for name, _ in table["headings"])]]
        lines += [[label, *(cell[0] for cell in cells)] for label, cells in table["rows"]]
        lines = [list(map(printable, line)) for line in lines]
        is_text = [True, *(worded for _, worded in table["headings"])]
        widths = [_characters(column) for column in zip(*lines, strict=True)]
        style, pieces = _layout(widths, ["", *groups])
        for columns in pieces:
            if columns is not pieces[0]:
                number = self.counts[self.say("Table")]
                words = self.say("Table {number} (continued)", number=number)
                caption = self.word.add_paragraph(words, "Caption")
                caption.alignment = WD_ALIGN_PARAGRAPH.CENTER
                caption.paragraph_format.keep_with_next = True
            xml = _table_xml(
                [[line[j] for j in columns] for line in lines],
                groups and ["", *(printable(groups[j - 1]) for j in columns[1:])],
                [widths[j] for j in columns],
                [is_text[j] for j in columns],
                style=style,
            )
            # Without a paragraph between them, Word would join two tables.
            self.word.add_paragraph(style="Cell")._p.addprevious(parse_xml(xml))
        if table["remark"]:
            self.word.add_paragraph(table["remark"], "Cell")


def _cropped(picture: Picture) -> Image.Image:
    """Cropping the pixels needs one drawing, where matplotlib's tight box needs two."""
    with drawn(picture) as figure:
        figure.set_dpi(DPI)
        (canvas := FigureCanvasAgg(figure)).draw()
        ink = Image.fromarray(np.asarray(canvas.buffer_rgba()))
        left, top, right, bottom = box = ink.getbbox() or (0, 0, 0, 0)
        if min(left, top, ink.width - right, ink.height - bottom) > PADDING:
            ink = ink.crop(box)
        else:
            # Very long labels run past the margins.
            figure.savefig(png := io.BytesIO(), dpi=DPI, bbox_inches="tight", pad_inches=0)
            ink = Image.open(png)
    paper = Image.new("RGB", (ink.width + 2 * PADDING, ink.height + 2 * PADDING), "white")
    paper.paste(ink, (PADDING, PADDING), ink)
    return paper


def _field(instruction: str, value: int) -> Any:
    run = f"<w:r><w:t>{value}</w:t></w:r>"
    return parse_xml(f'<w:fldSimple {nsdecls("w")} w:instr="{instruction}">{run}</w:fldSimple>')


def _characters(column: tuple[str, ...]) -> int:
    """A column's width. Its heading may break between words, and long text may wrap."""
    heading, *cells = column
    word = max(map(cell_len, heading.split()), default=0)
    return min(max(min(word, 24), *map(cell_len, cells), 4) + 3, 40)


def _layout(widths: list[int], groups: list[str]) -> tuple[str, list[list[int]]]:
    """The style of the cells that needs the fewest pieces, and the columns of each piece."""
    # The columns under one heading stay together, if they fit.
    columns = range(1, len(widths))
    runs = [[*run] for _, run in groupby(columns, lambda j: "".join(groups[j : j + 1]) or j)]
    if any(sum(widths[j] for j in (0, *run)) > LINE_CHARACTERS["Cell"] for run in runs):
        runs = [[j] for j in columns]
    layouts = ((style, _fitting(widths, runs, room)) for style, room in LINE_CHARACTERS.items())
    return min(layouts, key=lambda layout: len(layout[1]))


def _fitting(widths: list[int], runs: list[list[int]], room: int) -> list[list[int]]:
    """Pieces that each fit in a line, with the labels before each."""
    pieces = [[0]]
    for run in runs:
        if len(pieces[-1]) > 1 and sum(widths[j] for j in (*pieces[-1], *run)) > room:
            pieces.append([0])
        pieces[-1] += run
    return pieces


def _table_xml(
    lines: list[list[str]], groups: list[str], widths: list[int], is_text: list[bool], *, style: str
) -> str:
    """Written as text, since python-docx takes time in the square of the rows to fill cells."""
    whole = Emu(TEXT_WIDTH).twips * min(1, 1.5 * sum(widths) / LINE_CHARACTERS[style])
    twips = [round(whole * width / sum(widths)) for width in widths]
    sides = ["left" if text else "right" for text in is_text]
    rows = []
    if groups:
        runs = [(group, len(list(run))) for group, run in groupby(groups)]
        cells = (_cell(g, "center", style, span=span, ruled=bool(g), held=True) for g, span in runs)
        rows.append(f"<w:trPr><w:tblHeader/></w:trPr>{''.join(cells)}")
    for i, line in enumerate(lines):
        held = i < len(lines) - 1 and (i < 2 or len(lines) <= SHORT_ROWS)
        cells = (
            _cell(*pair, style, ruled=not i, held=held) for pair in zip(line, sides, strict=True)
        )
        rows.append(
            f"<w:trPr><w:cantSplit/>{'' if i else '<w:tblHeader/>'}</w:trPr>{''.join(cells)}"
        )
    grid = "".join(f'<w:gridCol w:w="{width}"/>' for width in twips)
    return (
        f'<w:tbl {nsdecls("w")}><w:tblPr><w:tblW w:w="{sum(twips)}" w:type="dxa"/>'
        '<w:jc w:val="center"/>'
        f"<w:tblBorders>{_rule('top', 12)}{_rule('bottom', 12)}</w:tblBorders>"
        f'<w:tblLayout w:type="fixed"/></w:tblPr><w:tblGrid>{grid}</w:tblGrid>'
        f"{''.join(f'<w:tr>{row}</w:tr>' for row in rows)}</w:tbl>"
    )


def _cell(text: str, side: str, style: str, *, span: int = 1, ruled: bool, held: bool) -> str:
    """A `ruled` cell has a line below it, and a `held` one stays with the next row."""
    rule = f"<w:tcBorders>{_rule('bottom', 6)}</w:tcBorders>" if ruled else ""
    return (
        f'<w:tc><w:tcPr><w:gridSpan w:val="{span}"/>{rule}<w:vAlign w:val="center"/></w:tcPr>'
        f'<w:p><w:pPr><w:pStyle w:val="{style}"/>{"<w:keepNext/>" if held else ""}'
        f'<w:jc w:val="{side}"/></w:pPr>'
        f'<w:r><w:t xml:space="preserve">{escape(text)}</w:t></w:r></w:p></w:tc>'
    )


def _rule(side: str, eighths_of_a_point: int) -> str:
    return f'<w:{side} w:val="single" w:sz="{eighths_of_a_point}" w:color="000000"/>'
