"""eckart decompress"""

import click

from eckart.applications.compression.codec import unpack
from eckart.applications.compression.container import START, check_start
from eckart.cli.paths import INPUT
from eckart.files.pictures.writing import write_pictures
from eckart.messages import counted
from eckart.present.text import printable


@click.command("decompress")
@click.argument("file", type=INPUT)
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False),
    required=True,
    metavar="FOLDER",
    help="Where to write the images. It is made if it is absent.",
)
def command(file: str, output: str) -> None:
    """Write the images of a FILE from `eckart compress`, with their names, sizes and depths.

    Those that came from JPEGs become PNGs, to lose nothing more. No file is ever overwritten.
    """
    with click.open_file(file, "rb") as stream:
        start = stream.read(START.size)
        check_start(start)
        images, names = unpack(start + stream.read())
    write_pictures(output, images, names)
    print(f"{counted(len(images), 'image')} in {printable(output)}")
