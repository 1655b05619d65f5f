"""eckart faces"""

import os
from collections.abc import Sequence
from typing import Any

import click
import numpy as np

from eckart import decompose
from eckart.applications.faces.fit import eigenfaces
from eckart.applications.faces.result import Faces
from eckart.arrays import Array
from eckart.cli.failures import about
from eckart.cli.options import K_HELP, K, is_given, json_option
from eckart.cli.paths import INPUT, Output
from eckart.cli.printing import print_json
from eckart.files.pictures.reading import PictureError, files_in, read_each
from eckart.loading import load
from eckart.present.saving import WRITERS
from eckart.present.text import grid_text, printable

PATH_END = 37


@click.command("faces")
@click.argument("gallery", type=INPUT)
@click.argument("images", type=INPUT, nargs=-1, metavar="[IMAGE]...")
@click.option("-k", type=K, default="0.95", show_default=True, help=K_HELP)
@click.option(
    "--threshold",
    type=click.FloatRange(min=0),
    metavar="DISTANCE",
    help="Call a face unknown past this distance, in place of the calibrated one.",
)
@click.option(
    "--model", type=Output(".npz"), metavar="OUT.npz", help="Save the model, to give as GALLERY."
)
@click.option("--report", type=Output(*WRITERS), metavar="OUT", help="Write a page of the matches.")
@json_option
def command(
    gallery: str,
    images: tuple[str, ...],
    k: decompose.K,
    threshold: float | None,
    model: str | None,
    report: str | None,
    as_json: bool,
) -> None:
    """Say who each IMAGE shows. GALLERY has a subfolder for each person, or is a saved model.

    An IMAGE may be a folder of pictures. The exit status is 0 with unknown faces too.
    """
    with about(gallery):
        faces = eigenfaces(gallery, k=k) if os.path.isdir(gallery) else _saved(gallery)
    paths, rows = _pictures(faces, images)
    pictures = np.reshape(rows, (-1, *faces.shape))
    found = faces.identify(pictures, threshold=threshold)
    if model:
        faces.save(model)
    if report:
        faces.save_report(report, pictures, names=_ends(paths), threshold=threshold)
    if as_json:
        _print_json(paths, faces, found)
    elif paths:
        print(grid_text(found.grid(_ends(paths)), most_rows=len(paths)))
    else:
        print(faces)


def _saved(path: str) -> Faces:
    faces = load(path)
    if not isinstance(faces, Faces):
        raise ValueError(
            f"it holds a result of the kind {faces.kind!r}, not faces: "
            "save some with `eckart faces GALLERY --model OUT.npz`"
        )
    if is_given("k"):
        raise click.UsageError("-k cannot change a saved model: give the gallery's folder")
    return faces


def _pictures(faces: Faces, inputs: Sequence[str]) -> tuple[list[str], list[Array]]:
    """The pictures' paths and grey levels. Other files are named, unless there is nothing else."""
    files = [
        file for path in inputs for file in (files_in(path) if os.path.isdir(path) else [path])
    ]
    paths, rows, failures = [], [], []
    for file, found in zip(files, read_each(faces.rows, files), strict=True):
        if isinstance(found, PictureError):
            failures.append(found)
        else:
            paths.append(str(file))
            rows.append(found)
    if inputs and not paths:
        raise failures[0] if failures else ValueError(f"{inputs[0]} holds no picture: give some")
    for failure in failures:
        failure.report_skipped()
    return paths, rows


def _print_json(paths: list[str], faces: Faces, found: Any) -> None:
    entries = zip(paths, found.label.tolist(), found.distance, found.known, strict=True)
    matches = [dict(zip(("image", "label", "distance", "known"), e, strict=True)) for e in entries]
    print_json({"k": faces.k, "threshold": found.threshold, "matches": matches})


def _ends(paths: list[str]) -> list[str]:
    """Paths differ at their ends, and a table would cut long labels there."""
    return [
        path if len(path) <= PATH_END + 3 else f"...{path[-PATH_END:]}"
        for path in map(printable, paths)
    ]
