"""From a page to a file, by the end of the file's name."""

import os
from importlib import import_module
from pathlib import Path

from eckart.files.atomic import PathLike
from eckart.present.page import Page

# The module in `writers` for each extension. It is imported only when it is needed.
WRITERS = {".html": "html", ".xlsx": "workbook", ".docx": "word", ".htm": "html"}


def writer_for(path: PathLike, source: str = "") -> str:
    """The name of the writer for a path, which must not be the analysed file `source`."""
    if (writer := WRITERS.get(Path(path).suffix.lower())) is None:
        extensions = " or ".join(extension for extension in WRITERS if extension != ".htm")
        raise ValueError(f"cannot write {path}: end its name in {extensions}")
    if os.path.isfile(path) and os.path.isfile(source) and os.path.samefile(path, source):
        raise ValueError(f"cannot write {path}: it is the analysed file, so give another name")
    return writer


def save_page(page: Page, path: PathLike, source: str = "") -> None:
    """Write a page without its empty sections. A failure leaves any older file whole."""
    page = page._replace(sections=[section for section in page.sections if any(section.parts)])
    import_module(f"eckart.present.writers.{writer_for(path, source)}").write(page, path)
