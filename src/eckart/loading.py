"""From a saved file to its kind of result."""

import importlib
from collections.abc import Hashable
from dataclasses import fields
from types import UnionType
from typing import Any, Union, get_args, get_origin

from eckart.files.atomic import PathLike
from eckart.files.container import Record, damaged, newer, read_record

# A file names only a kind, never code: this table decides what is imported.
KINDS = {
    "pca": "results.model.Model",
    "mixed": "interpret.analysis.mixed.MixedModel",
    "factors": "interpret.factors.result.FactorModel",
    "ranking": "interpret.ranking.fit.Ranking",
    "sparse": "variants.sparse.fit.SparseModel",
    "robust": "variants.robust.fit.RobustModel",
    "low rank plus sparse": "variants.pursuit.fit.PursuitModel",
    "kernel": "variants.kernel.fit.KernelModel",
    "elastic": "variants.elastic.fit.ElasticModel",
    "geodesic": "variants.manifolds.geodesic.GeodesicModel",
    "multilinear": "variants.tensors.multilinear.MultilinearModel",
    "tucker": "variants.tensors.tucker.TuckerModel",
    "parafac": "variants.tensors.parafac.ParafacModel",
    "chart": "applications.monitoring.fit.Chart",
    "check": "applications.monitoring.alarms.Check",
    "faces": "applications.faces.fit.Faces",
    "matches": "applications.faces.fit.Matches",
    "eof": "applications.fields.fit.FieldModes",
    "pod": "applications.vibration.pod.SnapshotModes",
    "spectral": "applications.vibration.spectral.SpectralModes",
    "total least squares": "applications.regression.orthogonal.OrthogonalFit",
}


_INCONSISTENT = ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError


class _UnknownKindError(Exception):
    pass


def load(path: PathLike) -> Any:
    """Read a result that was written by its `save`. Nothing in the file is ever executed."""
    record = read_record(path)
    try:
        result = _revived(record)
        # A plain model's own check is complete. Other kinds hold more, which printing reads.
        if record.kind != "pca":
            str(result)
    except _UnknownKindError as error:
        raise newer(path, f"it holds a result of the kind {error.args[0]!r}") from None
    except _INCONSISTENT as error:
        raise damaged(path) from error
    return result


def _revived(value: Any) -> Any:
    if isinstance(value, Record):
        if value.kind not in KINDS:
            raise _UnknownKindError(value.kind)
        module, _, name = KINDS[value.kind].rpartition(".")
        result = getattr(importlib.import_module(f"eckart.{module}"), name)(
            **_revived(value.fields)
        )
        for field in fields(result):
            if not _conforms(getattr(result, field.name), field.type):
                raise TypeError(f"{field.name} is of the wrong type")
        result.check_loaded()
        return result
    if isinstance(value, dict):
        return {key: _revived(item) for key, item in value.items()}
    return tuple(map(_revived, value)) if isinstance(value, tuple) else value


def _conforms(value: Any, annotation: Any) -> bool:
    """Whether a field is what its annotation says, as far as a file can tell types apart."""
    kind, parts = get_origin(annotation) or annotation, get_args(annotation)
    if kind in (Union, UnionType):
        return any(_conforms(value, part) for part in parts)
    if kind is bool:
        return value in (False, True)
    if kind in (int, float):
        # A count may have been given as a float, and a float as an integer.
        return isinstance(value, float) or (isinstance(value, int) and abs(value) < 2**63)
    if kind is Hashable:
        return isinstance(hash(value), int)
    if kind is Any or not isinstance(kind, type):
        return True
    return isinstance(value, kind) and (kind not in (list, tuple) or _items_conform(value, parts))


def _items_conform(items: Any, annotations: tuple[Any, ...]) -> bool:
    if isinstance(items, list) or annotations[-1] is ...:
        annotations = annotations[:1] * len(items)
    return len(items) == len(annotations) and all(map(_conforms, items, annotations))
