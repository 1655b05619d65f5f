"""Operation counts by which routes are compared, in the unit of `Costs`."""

from eckart.numerics.lanczos import basis_size, spare_count
from eckart.sources.source import Costs

# The time of a multiply-add in each arithmetic, beside float64's.
ARITHMETIC = {"float64": 1.0, "float32": 0.45, "int16": 0.25}
# Starting and ending a stage takes Python about half a millisecond, whatever its size.
SETTING_UP = 1e8
# On a matrix, whose products are cheap, Lanczos goes well past the tolerance: this much longer.
MATRIX_FACTOR = 1.5


def eigen_cost(size: int, count: int) -> float:
    """Tridiagonalise, find the wanted pairs, and transform the vectors back."""
    found = min(count + spare_count(count), size)
    return size * (size * (2.3 * size + 900 + 2 * found) + 700 * found)


def expected_products(count: int) -> float:
    """In blocks of 16, Lanczos multiplies about so many vectors on an ordinary spectrum."""
    return 64.0 + 4.5 * count


def lanczos_step_cost(size: int, count: int, product_cost: float, block: int = 16) -> float:
    """For one vector: its product, orthogonalising it, its share of a check, and Python."""
    held = basis_size(count, block)
    return product_cost + size * (6.0 * held + 1500) + held**3 / 20 + 2.4e7 / block


def matrix_lanczos_cost(size: int, count: int, products: float) -> float:
    """Lanczos on a matrix in memory, where that on the data would take so many products."""
    return MATRIX_FACTOR * products * lanczos_step_cost(size, count, 6.0 * size * size)


def refining_cost(costs: Costs, count: int) -> float:
    """A pass for the scores in float64, and the small problem that they pose."""
    return costs.read + costs.product * (8 + (count + spare_count(count)) / 2) + SETTING_UP


def qr_cost(n_rows: float, n_columns: int) -> float:
    small, large = sorted([n_rows, n_columns])
    return small * small * (16.0 * large + 60.0 * small)
