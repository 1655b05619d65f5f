"""eckart compress"""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from eckart.applications.compression.codec import DEFAULT_PSNR, pack, reached_psnr, unpack
from eckart.arrays import Array
from eckart.cli.options import K
from eckart.cli.paths import INPUT, OUTPUT
from eckart.cli.printing import remark
from eckart.files.atomic import replacing
from eckart.files.pictures.reading import (
    PictureError,
    StrayFileError,
    files_in,
    read_each,
    read_exactly,
)
from eckart.files.pictures.writing import names_for
from eckart.messages import counted

# An image that is this many dB below the pooled PSNR is named.
UNEVEN = 6


@click.command("compress")
@click.argument("images", type=INPUT, nargs=-1, required=True, metavar="IMAGE...")
@click.option("-o", "--output", type=OUTPUT, required=True, metavar="OUT", help="A new file.")
@click.option("-k", type=K, help="Keep the mean and this many components, or a share such as 0.99.")
@click.option(
    "--psnr",
    type=click.FloatRange(min=0, min_open=True),
    metavar="DB",
    help=f"The least PSNR, over all the images: {DEFAULT_PSNR:g} by default, inf for no loss.",
)
def command(
    images: tuple[str, ...], output: str, k: int | float | None, psnr: float | None
) -> None:
    """Pack images, or folders of them, into one file. The more alike they are, the smaller it is.

    The images are only read, and OUT must not exist yet.
    """
    if k is not None and psnr is not None:
        raise click.UsageError("-k and --psnr both set the quality: give only one of them")
    if os.path.lexists(output):
        raise FileExistsError(f"{output} would be overwritten: remove it, or give another name")
    found = dict(_pictures(images))
    if not found:
        raise ValueError(f"{images[0]} holds no picture: give PNG, JPEG or TIFF files")
    originals = list(found.values())
    packed = pack(originals, k, psnr, names_for(list(found)))
    reached, own = reached_psnr(originals, unpack(packed)[0])
    with replacing(output) as temporary:
        temporary.write_bytes(packed)
    worst, name = min(zip(own, found, strict=True))
    if worst < reached - UNEVEN:
        remark(f"{name} reaches only {worst:.1f} dB: ask for more, or compress it by itself")
    before = sum(path.stat().st_size for path in found)
    print(
        f"{counted(len(found), 'image')} in {len(packed)} bytes, PSNR {reached:.2f} dB "
        f"({len(packed) / before:.1%} of the size of the originals)"
    )


def _pictures(inputs: Sequence[str]) -> Iterator[tuple[Path, Array]]:
    """Only a folder's files may be of other kinds. No picture is ever left out."""
    given = list(map(Path, inputs))
    paths = [file for path in given for file in (files_in(path) if path.is_dir() else [path])]
    for path, picture in zip(paths, read_each(read_exactly, paths), strict=True):
        if not isinstance(picture, PictureError):
            yield path, picture
        elif isinstance(picture, StrayFileError) and path not in given:
            picture.report_skipped()
        else:
            raise picture
