"""From a saved file to its kind of result."""

import importlib
from dataclasses import fields
from typing import Any

from eckart.files.atomic import PathLike
from eckart.files.container import FORMAT, Record, damaged, newer, read_record
from eckart.messages import Remark, quoted
from eckart.results.result import Result
from eckart.schema import check_fields

# A file names only a kind, never code: this table decides what is imported.
KINDS = {
    "pca": "results.model.Model",
    "mixed": "interpret.analysis.mixed.MixedModel",
    "rotated": "interpret.analysis.rotated.RotatedModel",
    "factors": "interpret.factors.result.FactorModel",
    "ranking": "interpret.ranking.result.Ranking",
    "reliability": "interpret.reliability.result.Reliability",
    "correspondence": "interpret.ordination.result.Correspondence",
    "multiple correspondence": "interpret.ordination.result.MultipleCorrespondence",
    "principal coordinates": "interpret.ordination.result.PrincipalCoordinates",
    "sparse": "variants.sparse.result.SparseModel",
    "robust": "variants.robust.result.RobustModel",
    "low rank plus sparse": "variants.pursuit.result.PursuitModel",
    "kernel": "variants.kernel.result.KernelModel",
    "elastic": "variants.elastic.result.ElasticModel",
    "geodesic": "variants.manifolds.geodesic.GeodesicModel",
    "multilinear": "variants.tensors.multilinear.MultilinearModel",
    "tucker": "variants.tensors.tucker.TuckerModel",
    "parafac": "variants.tensors.parafac.ParafacModel",
    "chart": "applications.monitoring.chart.Chart",
    "check": "applications.monitoring.check.Check",
    "pcr": "applications.calibration.result.Calibration",
    "simca": "applications.simca.result.ClassModels",
    "membership": "applications.simca.result.Membership",
    "faces": "applications.faces.result.Faces",
    "matches": "applications.faces.result.Matches",
    "eof": "applications.fields.result.FieldModes",
    "pod": "applications.vibration.pod.SnapshotModes",
    "spectral": "applications.vibration.spectral.SpectralModes",
    "total least squares": "applications.regression.orthogonal.OrthogonalFit",
}
# The kinds of record that occur within results.
PARTS = {
    "labels": "labels.RowLabels",
    "directions": "interpret.ranking.indicators.Directions",
    "sites": "files.genotypes.sites.Sites",
    "cloud": "interpret.ordination.points.Cloud",
    "categories": "interpret.ordination.points.Categories",
    "field variable": "applications.fields.variable.FieldVariable",
    "modal coordinates": "applications.vibration.pod.ModalCoordinates",
    "log": "steps.cells.Log",
    "log1p": "steps.cells.Log1p",
    "sqrt": "steps.cells.Sqrt",
    "total": "steps.rows.Total",
    "unit": "steps.rows.Unit",
    "clr": "steps.rows.CentredLogRatio",
    "snv": "steps.rows.StandardNormalVariate",
    "msc": "steps.rows.ScatterCorrection",
    "savgol": "steps.smoothing.SavitzkyGolay",
    "keep": "steps.selection.Keep",
    "top": "steps.selection.Top",
    "hvg": "steps.selection.VariableGenes",
    "clip": "steps.scaling.Clip",
    "regress": "steps.regression.Regress",
    "covariate": "steps.regression.Covariate",
}

_INCONSISTENT = ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError


class _NewerError(Exception):
    """Something in a file that only a later eckart can have written."""


def load(path: PathLike) -> Any:
    """Read a result that was written by its `save`. Nothing in the file is ever executed.

    Args:
        path: a file that `save` or the option `--model` wrote, in this release or an earlier one.

    Returns:
        A result of the class that was saved.

    Raises:
        ValueError: the file is damaged, is no saved result, or comes from a newer eckart.

    Examples:
        >>> eckart.pca("examples/wine.csv", 2, scale=True).save("wine.npz")
        >>> eckart.load("wine.npz").eigenvalues.round(3).tolist()
        [4.706, 2.497]
    """
    stored, version = read_record(path)
    try:
        if version < FORMAT:
            from eckart.migrations import migrated

            stored = migrated(stored, version)
        result = _revived(stored)
        if not isinstance(result, Result):
            raise TypeError("a part of a result")
    except _NewerError as error:
        raise newer(path, str(error)) from None
    except _INCONSISTENT as error:
        raise damaged(path) from error
    return result


def _revived(value: Any) -> Any:
    if isinstance(value, Record):
        return _built(value.kind, _revived(value.fields))
    if isinstance(value, dict):
        return {key: _revived(item) for key, item in value.items()}
    return tuple(map(_revived, value)) if type(value) is tuple else value


def _built(kind: str, given: dict[str, Any]) -> Any:
    if kind == "remark":
        return Remark(given["code"], given["template"], **given["values"])
    if (place := KINDS.get(kind) or PARTS.get(kind)) is None:
        raise _NewerError(f"it holds a record of the kind {quoted(kind)}")
    module, _, name = place.rpartition(".")
    cls = getattr(importlib.import_module(f"eckart.{module}"), name)
    if unknown := given.keys() - {field.name for field in fields(cls)}:
        raise _NewerError(f"its {kind} has the field {quoted(min(unknown))}")
    built = cls(**given)
    check_fields(built)
    return built
