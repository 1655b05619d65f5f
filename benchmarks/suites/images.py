"""Eigenfaces and image compression."""

import io
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import eckart
from benchmarks.harness import Contest, Side, Workload, python
from benchmarks.pictures import lit_stack, portraits, psnr
from benchmarks.suites.applications import scratch
from eckart.arrays import Array

K, DECIBELS = 50, 38
PEER_FACES = """
import sys, numpy as np
from pathlib import Path
from PIL import Image
from sklearn.decomposition import PCA
from sklearn.neighbors import KNeighborsClassifier
gallery, new = (sorted(Path(folder).rglob("*.png")) for folder in sys.argv[1:3])
rows = lambda paths: np.array([np.asarray(Image.open(path)).ravel() for path in paths])
pca = PCA(50)
labels = [path.parent.name for path in gallery]
nearest = KNeighborsClassifier(1).fit(pca.fit_transform(rows(gallery)), labels)
print(nearest.predict(pca.transform(rows(new))))
"""
PEER_PACK = """
import sys
from pathlib import Path
from PIL import Image
for path in Path(sys.argv[1]).iterdir():
    Image.open(path).save(Path(sys.argv[2], path.stem + sys.argv[3]), quality=int(sys.argv[4]))
"""


def scikit_faces(solver: str, images: Array, labels: Array, new: Array) -> Array:
    from sklearn.decomposition import PCA
    from sklearn.neighbors import KNeighborsClassifier

    pca = PCA(K, svd_solver=solver)
    nearest = KNeighborsClassifier(1).fit(
        pca.fit_transform(images.reshape(len(images), -1)), labels
    )
    return nearest.predict(pca.transform(new.reshape(len(new), -1)))


def faces_contest(people: int, height: int, width: int) -> Contest:
    """Learning five pictures of each person, and naming five more. Ours calibrates too."""
    images, labels = portraits(people, 10, height, width)
    gallery, labels, new = images[::2].copy(), labels[::2], images[1::2].copy()

    def ours() -> Array:
        return eckart.eigenfaces(gallery, labels, K).identify(new).label

    def wrong(found: Array) -> float:
        return float(np.mean(found != labels))

    peers = [
        Side(f"scikit-learn {solver}", partial(scikit_faces, solver, gallery, labels, new), wrong)
        for solver in ("auto", "arpack")
    ]
    return Contest([Side("function", ours, wrong)], peers, right=0.02)


def saved(images: Array, names: list[str]) -> str:
    folder = scratch()
    for image, name in zip(images, names, strict=True):
        (folder / name).parent.mkdir(exist_ok=True)
        Image.fromarray(image).save(folder / name)
    return str(folder)


def faces_command_contest() -> Contest:
    images, labels = portraits(40, 10, 112, 92)
    names = [f"{label}/{i}.png" for i, label in enumerate(labels)]
    folders = [saved(images[half::2], names[half::2]) for half in (0, 1)]
    return Contest(
        [Side("command", partial(python, "-m", "eckart", "faces", *folders, "-k", str(K)))],
        [Side("Pillow and scikit-learn", partial(python, "-c", PEER_FACES, *folders))],
    )


def encoded(stack: Array, codec: str, quality: int) -> list[bytes]:
    files = [io.BytesIO() for _ in stack]
    for file, image in zip(files, stack, strict=True):
        Image.fromarray(image).save(file, codec, quality=quality)
    return [file.getvalue() for file in files]


def decoded(files: list[bytes]) -> Array:
    return np.array([np.asarray(Image.open(io.BytesIO(file)).convert("L")) for file in files])


def least_quality(stack: Array, codec: str) -> int:
    """By bisection: these codecs cannot be asked for a PSNR."""
    low, high = 0, 100
    while high - low > 1:
        middle = (low + high) // 2
        enough = psnr(stack, decoded(encoded(stack, codec, middle))) >= DECIBELS
        low, high = (low, middle) if enough else (middle, high)
    return high


def compress_contest(count: int, side: int) -> Contest:
    """Reaching a PSNR. The peer's files are far larger: `python -m benchmarks.compression`."""
    stack = lit_stack(count, side)

    def short(copies: Any) -> float:
        return max(DECIBELS - psnr(stack, copies), 0.0)

    def jpeg() -> list[bytes]:
        return encoded(stack, "JPEG", least_quality(stack, "JPEG"))

    ours = partial(eckart.compress, stack, psnr=DECIBELS)
    return Contest(
        [Side("function", ours, lambda packed: short(eckart.decompress(packed)))],
        [Side("JPEG, quality by bisection", jpeg, lambda files: short(decoded(files)))],
    )


def decompress_contest(count: int, side: int) -> Contest:
    stack = lit_stack(count, side)
    packed = eckart.compress(stack, psnr=DECIBELS)
    files = encoded(stack, "JPEG", least_quality(stack, "JPEG"))
    return Contest(
        [Side("function", partial(eckart.decompress, packed))],
        [Side("JPEG", partial(decoded, files))],
    )


def commands_contest() -> Contest:
    """PNG files to a packed form, and back to PNG files. The peer is told its quality."""
    stack = lit_stack(20, 512)
    folder, quality = saved(stack, [f"{i}.png" for i in range(20)]), least_quality(stack, "JPEG")

    def ours() -> None:
        packed = Path(scratch(), "stack.eck")
        python("-m", "eckart", "compress", folder, "-o", str(packed), "--psnr", str(DECIBELS))
        python("-m", "eckart", "decompress", str(packed), "-o", str(packed.parent))

    def peer() -> None:
        packed = str(scratch())
        python("-c", PEER_PACK, folder, packed, ".jpg", str(quality))
        python("-c", PEER_PACK, packed, str(scratch()), ".png", str(quality))

    return Contest([Side("commands", ours)], [Side("Pillow, JPEG", peer)])


WORKLOADS = [
    Workload("eigenfaces", "200 + 200 of 112 x 92, k = 50", 4, partial(faces_contest, 40, 112, 92)),
    Workload(
        "eigenfaces, large", "1,000 + 1,000 of 128 x 128", 4, partial(faces_contest, 200, 128, 128)
    ),
    Workload("faces command", "200 + 200 PNG files", 2, faces_command_contest),
    Workload("compress, small", "1 of 256 x 256", 1, partial(compress_contest, 1, 256)),
    Workload("compress, single", "1 of 1,500 x 1,500", 1, partial(compress_contest, 1, 1500)),
    Workload("compress, large", "20 of 512 x 512", 1, partial(compress_contest, 20, 512)),
    Workload("decompress, small", "1 of 256 x 256", 1, partial(decompress_contest, 1, 256)),
    Workload("decompress, single", "1 of 1,500 x 1,500", 1, partial(decompress_contest, 1, 1500)),
    Workload("decompress, large", "20 of 512 x 512", 1, partial(decompress_contest, 20, 512)),
    Workload("compression commands", "20 PNG files of 512 x 512", 1, commands_contest),
]
