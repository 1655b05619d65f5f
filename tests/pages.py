"""Reading a report back: its paragraphs, its tables and the words of its plots."""

from html.parser import HTMLParser

from running import run


class Report(HTMLParser):
    """`tables` has each table's lines of cells by its title, and `drawn` the texts of the plots."""

    def __init__(self, path):
        super().__init__()
        self.html = path.read_text(encoding="utf-8")
        self.tables, self.drawn, self.words, self.tags, self._tag = {}, [], [], set(), None
        self.feed(self.html)
        self.text = " ".join(self.words)

    def handle_starttag(self, tag, attributes):
        self._tag = self._tag if tag == "span" else tag
        self.tags.add(tag)
        if tag == "table":
            self._lines = self.tables[dict(attributes)["aria-label"]] = []
        elif tag == "tr":
            self._lines.append([])
        elif tag in ("th", "td"):
            self._lines[-1].append("")

    def handle_endtag(self, tag):
        self._tag = None

    def handle_data(self, data):
        if self._tag in ("th", "td"):
            self._lines[-1][-1] = data
        elif self._tag == "text":
            self.drawn.append(data)
        if self._tag not in (None, "style") and data.strip():
            self.words.append(data)


def run_report(source, output, *options, status=0):
    return run("report", source, "-o", output, *options, status=status)


def sheets_of(path):
    """Each sheet's rows, by its title."""
    import openpyxl

    return {sheet.title: list(map(list, sheet.values)) for sheet in openpyxl.load_workbook(path)}
