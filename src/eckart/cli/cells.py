"""Scores as an .h5ad file, in the places where scanpy looks for them."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from eckart.arrays import Array
from eckart.cli.scoring import mapped_tables, own_sheet, write_mapped
from eckart.files.cells.stores import Annotations
from eckart.files.writers.h5ad import writing_h5ad
from eckart.names import Names, column_names
from eckart.results.model import Model
from eckart.sources.block import Block
from eckart.sources.source import Source
from eckart.steps.selection import Keep, VariableGenes
from eckart.system.extras import require

H5AD = ".h5ad"


def write_scores(
    path: str,
    source: Source,
    scores_of: Callable[[Block], Array],
    names: Names,
    *,
    result: Any,
    keep: Sequence[str],
) -> None:
    """As a table; or as an .h5ad file, with the rows as they were read and all that names them."""
    if Path(path).suffix.lower() != H5AD:
        write_mapped(path, source, scores_of, names, keep)
        return
    pandas, frames = require("pandas", "anndata"), []
    own = sheet if isinstance(sheet := own_sheet(source), Annotations) else Annotations()
    with writing_h5ad(path) as file:

        def copying(block: Block) -> Array:
            file.add_rows(block.values if hasattr(block.values, "tocsr") else block.to_numpy())
            return scores_of(block)

        file.write("obsm", {})
        for table in mapped_tables(source, copying, names, keep):
            file.append("obsm/X_pca", table.values)
            has_labels = table.labels is not None
            index = table.labels if has_labels else range(len(table.values))
            frames.append(pandas.DataFrame(table.others, index))
        obs = pandas.concat(frames, ignore_index=not has_labels)
        for name in source.others:
            obs[name] = pandas.Series(own.read(name)).values if name in own else source.others[name]
        genes = column_names(source.columns, source.n_columns)
        var = pandas.DataFrame(index=list(genes)) if own.var is None else own.var.copy()
        if isinstance(result, Model):
            _add_model(file, result, var)
        file.write("obs", _storable(obs))
        file.write("var", _storable(var))


def _add_model(file: Any, model: Model, var: Any) -> None:
    """The loadings are left out unless the file has every gene of the model's."""
    found = {"variance": model.eigenvalues, "variance_ratio": model.explained}
    params: dict[str, Any] = {"zero_center": model.centred, "use_highly_variable": False}
    if len(var) == model.inputs.width:
        genes = np.arange(len(var))
        for step in model.steps:
            genes = genes[step.positions] if isinstance(step, Keep) else genes
            if isinstance(step, VariableGenes):
                var["highly_variable"] = np.isin(np.arange(len(var)), genes)
                params |= {"use_highly_variable": True, "mask_var": "highly_variable"}
        if len(genes) == model.components.shape[1]:
            loadings = np.zeros((len(var), model.k))
            loadings[genes] = model.components.T
            file.write("varm", {"PCs": loadings})
    params |= {"steps": list(map(str, model.steps))} if model.steps else {}
    file.write("uns", {"pca": {"params": params, **found}})


def _storable(frame: Any) -> Any:
    """AnnData names rows with text, and stores text that has gaps only as categories."""
    frame = frame.set_axis(frame.index.astype(str).astype(object).rename(None))
    for name in frame.columns[frame.dtypes == np.dtype(object)]:
        frame[name] = frame[name].map(str, na_action="ignore").astype("category")
    return frame
