"""The examples of each released manual still run."""

import io
import subprocess
import tarfile

import pytest
from manual import ROOT, run_examples

RELEASES = ["e850d7b"]


def released_files(commit):
    """The text of the manual and its example data, by path. None without the history."""
    command = ["git", "archive", commit, "README.md", "docs/*.md", "examples"]
    try:
        packed = subprocess.run(command, cwd=ROOT, capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        return None
    with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
        return {f.name: archive.extractfile(f).read() for f in archive if f.isfile()}


FILES = {commit: released_files(commit) for commit in RELEASES}
PAGES = [
    (c, name) for c, files in FILES.items() for name in files or ["README.md"] if ".md" in name
]


@pytest.mark.parametrize(("commit", "page"), PAGES)
def test_released_examples_run(commit, page, tmp_path, monkeypatch):
    if FILES[commit] is None:
        pytest.skip(f"a shallow clone or an archive does not have {commit}")
    (tmp_path / "examples").mkdir()
    for name, content in FILES[commit].items():
        if name.startswith("examples/"):
            (tmp_path / name).write_bytes(content)
    monkeypatch.chdir(tmp_path)
    run_examples(FILES[commit][page].decode())
