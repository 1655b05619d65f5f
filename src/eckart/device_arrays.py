"""Recognising the arrays of PyTorch, CuPy and JAX, and fetching them, without importing those."""

from functools import lru_cache
from typing import Any

import numpy as np

# Each package that defines such arrays, with the library that it belongs to.
DEVICE_LIBRARIES = {
    "torch": "torch",
    "cupy": "cupy",
    "cupyx": "cupy",
    "jax": "jax",
    "jaxlib": "jax",
    "array_api_strict": "array_api_strict",
}


def device_library(data: Any) -> str | None:
    """The library whose array this is; None for NumPy's arrays, and for all that is no array."""
    library = _library_of(type(data))  # type: ignore[arg-type]
    return library if library and hasattr(data, "shape") else None


def fetched(data: Any) -> Any:
    """Such an array as NumPy's, sharing its memory if that is main memory. All else is unchanged.

    It loses its gradient, and a type that NumPy lacks, such as bfloat16, becomes float32.
    """
    if data is None or type(data) is np.ndarray:
        return data
    match device_library(data):
        case None:
            return data
        case "torch":
            data = data.detach().cpu()
            is_narrow = data.is_floating_point() and data.element_size() < 4
            return (data.float() if is_narrow else data).numpy(force=True)
        case "cupy":
            return data.get()
        case "jax":
            # DLPack cannot carry a read-only array between older libraries.
            array = np.asarray(data)
            return array.astype(np.float32) if array.dtype.kind == "V" else array
    return np.from_dlpack(data)


@lru_cache
def _library_of(kind: type) -> str | None:
    packages = (base.__module__.partition(".")[0] for base in kind.__mro__)
    return next((DEVICE_LIBRARIES[name] for name in packages if name in DEVICE_LIBRARIES), None)
