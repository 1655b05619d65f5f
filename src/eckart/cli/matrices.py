"""What the commands that take a covariance or correlation matrix ask of --rows."""


def check_rows(is_matrix: bool, n_rows: int | None) -> None:
    """Refuse --rows for data, since it shows that the user took the file for a matrix."""
    if n_rows is not None and not is_matrix:
        raise ValueError(
            "--rows is for a covariance or correlation matrix, and this was read as data: "
            "leave it out, or give --matrix"
        )
