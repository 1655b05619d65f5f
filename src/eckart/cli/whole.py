"""A file as one table, for the commands that need all of its rows at hand."""

from eckart.files.options import ReadOptions
from eckart.files.readers.arrays import array_format
from eckart.files.stored import rereadable
from eckart.files.table import Table


def read_whole(file: str, reading: ReadOptions) -> Table:
    """A table, or a bare matrix with its columns named V1, V2, ..."""
    from eckart.files.reading import open_table
    from eckart.names import column_names
    from eckart.sources.files import open_file
    from eckart.sources.opening import in_memory

    path = rereadable(file)
    if array_format(path) is None:
        return open_table(path, reading).read()
    block = in_memory(open_file(path, None, reading))
    columns = tuple(map(str, column_names(block.columns, block.n_columns)))
    labels = None if block.labels is None else block.labels.array
    return Table(block.values, columns, labels, is_matrix=block.is_matrix, name=str(path))
