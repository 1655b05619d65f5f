"""Operation counts by which routes are compared, in the unit of `Costs`."""

from eckart.numerics.lanczos import basis_size

# The time of a multiply-add in each arithmetic, beside float64's.
ARITHMETIC = {"float64": 1.0, "float32": 0.45, "int16": 0.25}


def eigen_cost(size: int, count: int) -> float:
    """Half of a tridiagonal reduction is bound by memory, and its middle stage by latency."""
    return size * size * (4.0 * size + 3.0 * count + 4000)


def expected_products(count: int) -> float:
    """Lanczos multiplies about this many vectors on a spectrum that is neither steep nor flat."""
    return 150.0 + 4 * count


def lanczos_cost(size: int, count: int, product_cost: float) -> float:
    held = basis_size(count)
    # For each vector: orthogonalising it, its share of a check, and the interpreter.
    return expected_products(count) * (product_cost + 6.0 * size * held + held**3 / 12 + 1e6)


def qr_cost(n_rows: float, n_columns: int) -> float:
    small, large = sorted([n_rows, n_columns])
    return small * small * (16.0 * large + 60.0 * small)
