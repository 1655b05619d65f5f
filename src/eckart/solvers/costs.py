"""Operation counts by which routes are compared, in the unit of `Costs`."""

from eckart.numerics.lanczos import basis_size, spare_count

# The time of a multiply-add in each arithmetic, beside float64's.
ARITHMETIC = {"float64": 1.0, "float32": 0.45, "int16": 0.25}


def eigen_cost(size: int, count: int) -> float:
    """Tridiagonalise, find the wanted pairs, and carry the vectors back."""
    found = min(count + spare_count(count), size)
    return size * (size * (2.3 * size + 400 + 2 * found) + 700 * found)


def expected_products(count: int) -> float:
    """Lanczos multiplies about this many vectors on a spectrum that is neither steep nor flat."""
    return 150.0 + 4 * count


def lanczos_step_cost(size: int, count: int, product_cost: float) -> float:
    """For one vector: its product, orthogonalising it, its share of a check, and Python."""
    held = basis_size(count)
    return product_cost + 6.0 * size * held + held**3 / 12 + 1.5e6


def matrix_lanczos_cost(size: int, count: int) -> float:
    """Lanczos on a matrix in memory, whose products are bound by reading it."""
    return expected_products(count) * lanczos_step_cost(size, count, 5.0 * size * size)


def qr_cost(n_rows: float, n_columns: int) -> float:
    small, large = sorted([n_rows, n_columns])
    return small * small * (16.0 * large + 60.0 * small)
