"""Multiple correspondence analysis: the correspondence analysis of the answers' indicators."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from eckart.arrays import Array
from eckart.checks import Missing, check_missing
from eckart.decompose import K
from eckart.files.layout.columns import may_be_id
from eckart.interpret.analysis.supplementary import place_variables
from eckart.interpret.fitting import ratio
from eckart.interpret.ordination.answers import Answers, complete_rows, indicators, open_answers
from eckart.interpret.ordination.dimensions import check_dimensions, map_remark, to_find, to_keep
from eckart.interpret.ordination.points import Categories, Cloud, placed
from eckart.interpret.ordination.result import MultipleCorrespondence
from eckart.interpret.ordination.solutions import adjusted_shares
from eckart.interpret.ordination.tables import fitted_weights
from eckart.labels import RowLabels
from eckart.messages import Remark, argument, log
from eckart.names import find_columns
from eckart.numerics.signs import oriented
from eckart.numerics.sparse_products import sparse_gram
from eckart.remarks import remark
from eckart.sources.categories import MISSING, Categorical
from eckart.system.memory import require_memory
from eckart.variants.kernel.eigenpairs import Symmetric, leading_pairs

# Numbers with more values than this are measurements. A scale from 0 to 10 has 11.
MOST_CODES = 12
# In fewer rows than this, answers can all differ by chance.
FEWEST_IDS = 8
# Up to this many categories, the table of their joint counts is held dense.
DENSE_CATEGORIES = 2000


class _Roles(NamedTuple):
    active: list[Categorical]
    supplementary: list[Categorical]
    numbers: dict[Hashable, Array]
    labels: RowLabels | None
    remarks: list[Remark]


def multiple_correspondence(
    table: Any,
    k: K = None,
    *,
    columns: Any = None,
    supplementary: Any = None,
    categorical: Any = None,
    supplementary_rows: Any = None,
    weights: Any = None,
    missing: Missing = "refuse",
) -> MultipleCorrespondence:
    """Map the categories of several questions, and the rows that gave them as answers.

    Args:
        table: a frame, an array or a file's path, with answers as text or as codes.
        k: a count of dimensions, a share of the adjusted inertia, None for all, or "auto" for two
            or three.
        columns: the questions, by name or position. By default, all but ids and measurements.
        supplementary: columns to place on the map without letting them shape it.
        categorical: columns of numbers that are codes, however many values they have.
        supplementary_rows: rows to place in that way, by label, position or mask.
        weights: how many times each row counts, or the name of the column that says so.
        missing: "refuse" missing answers, "drop" their rows, or "fit" them as a category.

    Examples:
        >>> beside = ["vote", "age"]
        >>> found = eckart.multiple_correspondence("examples/voters.csv", 2, supplementary=beside)
        >>> found.adjusted_explained.round(2).tolist()
        [0.49, 0.12]
    """
    k = check_dimensions(k)
    check_missing(missing)
    answers, named = open_answers(table), weights if isinstance(weights, str) else None
    if taken := find_columns(named, tuple(answers.cells), "weights"):
        weights = np.asarray(answers.cells[taken[0]])
        if weights.dtype.kind not in "fiu":
            raise ValueError(
                f"{argument('weights')} names the column {taken[0]!r}, which holds no numbers"
            )
    roles = _assign_roles(answers, columns, supplementary, categorical, taken)
    weights = fitted_weights(weights, supplementary_rows, answers.n_rows, roles.labels)
    remarks = roles.remarks
    if (complete := complete_rows(roles.active, missing)) is not None:
        weights = np.where(complete, weights, 0)
        gaps = tuple(column.name for column in roles.active if MISSING in column.categories)
        remarks.append(remark("rows-dropped", gaps, int(np.count_nonzero(~complete))))
        if not weights.any():
            raise ValueError(f"no row is complete: pass {argument('missing', 'fit')} to use them")
    fitted = weights > 0
    active = roles.active if fitted.all() else [column.among(fitted) for column in roles.active]
    if constant := [column.name for column in active if len(column.categories) == 1]:
        active = [column for column in active if len(column.categories) > 1]
        remarks.append(map_remark("one-answer", constant))
    if len(active) < 2:
        raise ValueError(
            "a multiple correspondence analysis needs two columns of categories that vary, and "
            f"this table has {len(active)}: name columns of codes with {argument('columns')}"
        )
    for each in remarks:
        log(each)
    if gaps := tuple(column.name for column in active if MISSING in column.categories):
        remarks.append(remark("missing-category", gaps))

    matrix, n_variables = indicators(active, complete), len(active)
    counts, inertias, squares = _inertias(matrix, weights, n_variables)
    most = min(len(counts) - n_variables, int(np.count_nonzero(fitted)) - 1)
    found = leading_pairs(inertias, to_find(k, most, len(counts)))
    spectrum = np.maximum(found.values, 0)
    between = squares - (len(counts) - n_variables) / n_variables**2
    adjusted = max(between * n_variables / (n_variables - 1), 0.0)
    shares = adjusted_shares(spectrum, n_variables, adjusted)
    kept = to_keep(k, spectrum, shares)
    eigenvalues, mass = spectrum[:kept], counts / counts.sum()
    coordinates = oriented(found.vectors[:kept]).T * np.sqrt(eigenvalues / mass[:, None])
    variables = _categories(active, coordinates, counts, weights=counts)
    scores, distance = placed(matrix, variables, eigenvalues)
    labels = roles.labels and roles.labels.copy()
    rows = Cloud(coordinates=scores, distance=distance, weights=weights, labels=labels)
    remarks += [] if found.converged else [remark("not-converged", variables.variables)]
    return MultipleCorrespondence(
        eigenvalues=eigenvalues,
        spectrum=spectrum,
        total_inertia=inertias.trace,
        adjusted_inertia=adjusted,
        rows=rows,
        variables=variables,
        supplementary=_placed_categories(roles.supplementary, rows, eigenvalues),
        supplementary_numbers=_placed_numbers(roles.numbers, rows),
        has_names=answers.has_names,
        missing=missing,
        converged=found.converged,
        remarks=tuple(remarks),
        source=answers.source,
        reader_remarks=answers.reader_remarks,
    )


def _inertias(matrix: Any, weights: Array, n_variables: int) -> tuple[Array, Symmetric, float]:
    """The categories' counts, the matrix to decompose, and the sum of its squared eigenvalues.

    That matrix is Burt's table of joint counts, standardised and less what independence expects.
    """
    size = matrix.shape[1]
    if size <= DENSE_CATEGORIES:
        burt = sparse_gram(matrix, None if (weights == 1).all() else weights)
    else:
        burt = (matrix.T @ matrix.multiply(weights[:, None])).tocsr()
    counts = burt.diagonal().copy()
    factors, centre = 1 / np.sqrt(n_variables * counts), np.sqrt(counts / counts.sum())
    scaled = burt * factors * factors[:, None]

    def product(vectors: Array) -> Array:
        return vectors @ scaled - np.outer(vectors @ centre, centre)

    def whole() -> Array:
        job = f"finding so many dimensions of {size:,} categories"
        require_memory(40.0 * size**2, job, f"give a small count as {argument('k')}")
        return (scaled if size <= DENSE_CATEGORIES else scaled.toarray()) - np.outer(centre, centre)

    trace = size / n_variables - 1
    return counts, Symmetric(product, whole, size, trace, trace + 1), float((scaled**2).sum()) - 1


def _assign_roles(
    answers: Answers, columns: Any, supplementary: Any, categorical: Any, taken: Sequence[Hashable]
) -> _Roles:
    """What each column is, judged by its values unless the caller has said."""
    headings, labels = tuple(answers.cells), answers.labels
    beside = find_columns(supplementary, headings, "supplementary")
    chosen = find_columns(columns, headings, "columns")
    codes = {*find_columns(categorical, headings, "categorical"), *answers.value_labels}
    roles, ids, measured = _Roles([], [], {}, None, []), [], []
    for name in dict.fromkeys([*(chosen or headings), *beside]):
        if name in taken:
            continue
        values, places = answers.distinct(name)
        is_trusted = name in codes or (name in chosen and name not in beside)
        numbers = None if is_trusted else _measurements(values)
        if not (is_trusted or name in beside) and _identifies(name, values, places, numbers):
            ids.append(name)
        elif numbers is not None:
            roles.numbers[name] = numbers[places]
            measured += [] if name in beside else [name]
        else:
            columns_of_role = roles.supplementary if name in beside else roles.active
            columns_of_role.append(answers.coded(name, values, places))
    first = headings[0]
    if labels is None and (first in ids or (chosen and first not in (*chosen, *beside, *taken))):
        values, places = answers.distinct(first)
        if len(values) == len(places):
            texts = [f"{v:.15g}" if isinstance(v, float) else str(v) for v in values.tolist()]
            labels = RowLabels.of(np.array(texts, object)[places], str(first))
            ids = [name for name in ids if name != first]
    found = {"identifiers": ids, "measurements": measured}
    remarks = [map_remark(code, names) for code, names in found.items() if names]
    return roles._replace(labels=labels, remarks=remarks)


def _measurements(values: Array) -> Array | None:
    """A column's different values as floats, if they are numbers and too many to be codes."""
    if len(values) <= MOST_CODES:
        return None
    cells = [np.nan if value is None else value for value in values.tolist()]
    if not all(type(cell) in (int, float) for cell in cells):
        return None
    numbers = np.array(cells, float)
    return numbers if np.count_nonzero(numbers == numbers) > MOST_CODES else None


def _identifies(name: Hashable, values: Array, places: Array, numbers: Array | None) -> bool:
    """Whether a column has names, serial numbers, dates or free text, which hardly repeat."""
    if numbers is None:
        if len(places) < FEWEST_IDS:
            return len(values) == len(places) > 2 and may_be_id(str(name))
        if len(values) <= MOST_CODES:
            return len(values) == len(places)
        # Blanks are left aside, since few people fill in a box for comments.
        repeats = np.bincount(places % len(values))
        return 2 * len(values) > len(places) - repeats.max()
    is_serial = may_be_id(str(name)) or bool((np.diff(numbers[places]) == 1).all())
    return is_serial and 2 * len(values) > len(places)


def _categories(
    columns: Sequence[Categorical], coordinates: Array, counts: Array, weights: Array
) -> Categories:
    return Categories(
        coordinates=coordinates,
        distance=np.sqrt(np.maximum(counts.sum() / len(columns) / counts - 1, 0)),
        weights=weights,
        counts=counts,
        variables=tuple(column.name for column in columns),
        levels=tuple(column.categories for column in columns),
    )


def _placed_categories(
    columns: Sequence[Categorical], rows: Cloud, eigenvalues: Array
) -> Categories | None:
    """A category lies at the mean of its rows' standard coordinates."""
    if not columns:
        return None
    fitted = rows.weights > 0
    columns = [column.among(fitted) for column in columns]
    members = indicators(columns).T
    counts = members @ rows.weights
    sums = members @ np.where(fitted[:, None], rows.coordinates * rows.weights[:, None], 0)
    coordinates = ratio(sums / counts[:, None], np.sqrt(eigenvalues))
    return _categories(columns, coordinates, counts, weights=np.zeros(len(counts)))


def _placed_numbers(numbers: dict[Hashable, Array], rows: Cloud) -> Cloud | None:
    if not numbers:
        return None
    found, count = place_variables(numbers, rows.coordinates, rows.weights), len(numbers)
    return Cloud(
        coordinates=found.coordinates,
        distance=np.ones(count),
        weights=np.zeros(count),
        labels=found.names,
    )
