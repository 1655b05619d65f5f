"""What the commands do for cells: read only their chosen genes, and write an .h5ad file."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from eckart.arrays import Array
from eckart.cli.scoring import mapped_tables, own_sheet, write_mapped
from eckart.files.cells import limits
from eckart.files.cells.stores import Annotations
from eckart.files.formats import format_of
from eckart.files.options import ReadOptions
from eckart.files.stored import Stored
from eckart.files.table import Table
from eckart.files.writers.h5ad import writing_h5ad
from eckart.messages import Remark, log
from eckart.names import Names, column_names
from eckart.results.model import Model
from eckart.sources.block import Block
from eckart.sources.source import Source
from eckart.steps.selection import Keep, VariableGenes
from eckart.steps.step import Steps, covariates_of
from eckart.system.extras import require

H5AD = ".h5ad"
NARROWED = (
    "Applied the steps {steps} to all the cells as they were read, which kept {count:,} of the "
    "{total:,} genes."
)


def holds_cells(path: Stored) -> bool:
    return "layer" in format_of(path).options


def read_cells(
    path: Stored, reading: ReadOptions, steps: Steps, layer: str | None, meta: str | None
) -> tuple[Table, Steps]:
    """A file of cells as a dense table, and the steps that are still to be applied to it.

    A large file first goes through the steps that choose its genes, so only those become dense.
    """
    from eckart.sources.covariates import open_with_covariates
    from eckart.sources.opening import in_memory
    from eckart.steps.learning import learn

    source = rows = format_of(path).open(path, reading, None, layer=layer)
    last = max((i + 1 for i, step in enumerate(steps) if isinstance(step, Keep)), default=0)
    remarks = []
    if last and limits.are_many(source):
        first, steps = steps[:last], steps[last:]
        if covariates := covariates_of(first):
            rows = open_with_covariates(source, covariates, meta)
        rows = learn(first, rows, "refuse")[1]
        counts = {"count": rows.n_columns, "total": source.n_columns}
        remarks.append(Remark("genes-chosen", NARROWED, steps=tuple(map(str, first)), **counts))
        log(remarks[0], path.name)
    else:
        limits.refuse_many_cells(path, source)
    block = in_memory(rows)
    genes = tuple(map(str, column_names(block.columns, block.n_columns)))
    labels, obs = None if block.labels is None else block.labels.array, dict(source.others)
    table = Table(block.values, genes, labels, others=obs, meta=tuple(obs), name=path.name)
    return replace(table, is_matrix=source.is_matrix, remarks=tuple(remarks)), steps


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
