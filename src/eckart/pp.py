"""PCA of an AnnData, in place of `scanpy.pp.pca`."""

from typing import Any

import numpy as np

from eckart.arrays import Array
from eckart.checks import check_k, check_switches
from eckart.decompose import Options, fit, open_for_steps, parse_steps
from eckart.messages import listed
from eckart.sources.anndata import open_anndata
from eckart.steps.learning import learn
from eckart.steps.selection import Keep, VariableGenes
from eckart.steps.step import Steps, covariates_of

__all__ = ["pca"]

USUAL_COUNT = 50
VARIABLE = "highly_variable"


def pca(
    adata: Any,
    n_comps: int | None = USUAL_COUNT,
    *,
    layer: str | None = None,
    mask_var: Any = ...,
    zero_center: bool = True,
    key_added: str | None = None,
    copy: bool = False,
    steps: Any = (),
    dtype: Any = "float32",
    svd_solver: str | None = None,
    random_state: Any = None,
) -> Any:
    """Fill `obsm["X_pca"]`, `varm["PCs"]` and `uns["pca"]` as scanpy does. X is never changed.

    Args:
        adata: an AnnData, in memory or backed.
        n_comps: the number of components. Data too small for the usual 50 gets as many as it has.
        layer: the layer to take in place of X.
        mask_var: the genes to use: a mask, the name of one in `var`, or None for all. By default
            it is "highly_variable", if `var` has that and the steps have no `hvg`. It applies
            after the steps on rows, so that totals count every gene.
        zero_center: False gives a truncated SVD.
        key_added: one key for all three, in place of the usual ones.
        copy: return a filled copy, and leave `adata` as it is.
        steps: as for `eckart.pca`. `hvg` writes `var["highly_variable"]` and its statistics.
        dtype: the type of the scores.
        svd_solver: accepted, so that a call of scanpy's runs unchanged, and ignored.
        random_state: accepted and ignored too. The same data gives the same answer.

    Examples:
        >>> import anndata
        >>> adata = anndata.AnnData(np.random.default_rng(0).poisson(2.0, (200, 80)))
        >>> eckart.pp.pca(adata, 10, steps=["total", "log1p", "hvg:30"])
        >>> adata.obsm["X_pca"].shape, int(adata.var["highly_variable"].sum())
        ((200, 10), 30)
    """
    check_switches(zero_center=zero_center, copy=copy)
    if not hasattr(adata, "obs_names"):
        raise ValueError(f"expected an AnnData, not {type(adata).__name__}: use eckart.pca for it")
    given = parse_steps(steps)
    chooses_genes = any(isinstance(step, VariableGenes) for step in given)
    if mask_var is ...:
        mask_var = VARIABLE if VARIABLE in adata.var and not chooses_genes else None
    # A gene that is regressed out is a covariate, and no longer a variable.
    genes = np.flatnonzero(~adata.var_names.isin(covariates_of(given)))
    masked = given if mask_var is None else _with_mask(given, _mask(adata, mask_var)[genes])
    learnt, rows = learn(masked, open_for_steps(open_anndata(adata, None, layer), given), "refuse")
    count = check_k(n_comps or USUAL_COUNT)
    if count == USUAL_COUNT:
        count = max(min(USUAL_COUNT, adata.n_obs - 1, rows.n_columns - 1), 1)
    model = fit(rows, Options(k=count, center=zero_center))[0]
    scores = np.concatenate(rows.reduce(lambda block: [model.scores_of(block)]), dtype=dtype)
    variances, shares = model.eigenvalues, model.explained
    if not zero_center:
        # scanpy gives the variances about the mean here too.
        variances = scores.var(axis=0, dtype=float)
        shares = variances / (rows.spread().squares.sum() / len(scores) or 1)

    adata = adata.copy() if copy else adata
    for step in learnt:
        if isinstance(step, VariableGenes):
            _write_variable_genes(adata, step, genes)
        if isinstance(step, Keep):
            genes = genes[step.positions]
    used = VARIABLE if chooses_genes else mask_var
    params: dict[str, Any] = {
        "zero_center": bool(zero_center),
        "use_highly_variable": isinstance(used, str) and used == VARIABLE,
        "mask_var": used if used is None or isinstance(used, str) else _mask(adata, used),
    }
    params |= {"layer": layer} if layer else {}
    params |= {"steps": list(map(str, given))} if given else {}
    adata.obsm[key_added or "X_pca"] = scores
    adata.varm[key_added or "PCs"] = _for_all_genes(model.components.T, genes, adata.n_vars, 0.0)
    adata.uns[key_added or "pca"] = {
        "params": params,
        "variance": variances,
        "variance_ratio": shares,
    }
    return adata if copy else None


def _mask(adata: Any, mask_var: Any) -> Array:
    if isinstance(mask_var, str):
        masks = [name for name in adata.var if adata.var[name].dtype.kind == "b"]
        if mask_var not in masks:
            raise ValueError(
                f"var has no column of True and False named {mask_var!r}: "
                f"it has {listed(masks) or 'none'}"
            )
        mask_var = adata.var[mask_var].to_numpy(bool, na_value=False)
    mask = np.asarray(mask_var)
    if mask.dtype != bool or mask.shape != (adata.n_vars,):
        raise ValueError(f"mask_var needs True or False for each of the {adata.n_vars:,} genes")
    if not mask.any():
        raise ValueError("mask_var keeps no gene: choose at least one")
    return mask


def _with_mask(steps: Steps, mask: Array) -> Steps:
    """The mask goes after the last step on rows, but before any other choice of genes."""
    place = 0
    for position, step in enumerate(steps):
        if isinstance(step, Keep):
            break
        if step.acts_on == "row":
            place = position + 1
    return (*steps[:place], Keep(positions=np.flatnonzero(mask), width=len(mask)), *steps[place:])


def _write_variable_genes(adata: Any, step: VariableGenes, genes: Array) -> None:
    """`genes` are those that the step chose from."""
    adata.var[VARIABLE] = np.isin(np.arange(adata.n_vars), genes[step.positions])
    found = step.means, step.dispersions, step.normalised
    for name, values in zip(("means", "dispersions", "dispersions_norm"), found, strict=True):
        adata.var[name] = _for_all_genes(values, genes, adata.n_vars, np.nan)
    adata.uns["hvg"] = {"flavor": "seurat"}


def _for_all_genes(values: Any, genes: Array, n_genes: int, other: float) -> Array:
    spread = np.full((n_genes, *values.shape[1:]), other)
    spread[genes] = values
    return spread
