import pytest
from table_files import force_small_batches

from eckart.files.reading import read_table


@pytest.fixture(params=["row by row", "in bulk"])
def read(request, tmp_path, monkeypatch):
    """Reads some text as a file, once row by row, and once in bulk with tiny batches."""

    def read_text(text, **options):
        data = text.encode() if isinstance(text, str) else text
        if request.param == "in bulk":
            force_small_batches(monkeypatch, max(20, len(data) // 8))
        (tmp_path / "t.csv").write_bytes(data)
        return read_table(tmp_path / "t.csv", **options)

    return read_text
