"""The methods of a result whose scores other runtimes can compute."""

from typing import TYPE_CHECKING, Any

from eckart.files.atomic import PathLike
from eckart.results.projection import Inputs, Projection

if TYPE_CHECKING:
    from eckart.serving.program import Program


class Servable:
    """A fit whose `transform` is its `projection`: its steps, and then an affine map.

    What it exports takes the fitted columns in their order, and fills no missing cell.
    """

    if TYPE_CHECKING:

        @property
        def projection(self) -> Projection: ...
        @property
        def inputs(self) -> Inputs: ...
        @property
        def names(self) -> tuple[str, ...]: ...

    def to_onnx(self, path: PathLike, *, dtype: Any = "float32") -> None:
        """Write an ONNX file from the input "rows" to the output "scores", both in `dtype`."""
        from eckart.serving.onnx_file import write_onnx

        write_onnx(self._program(), path, dtype)

    def to_torch(self) -> Any:
        """A `torch.nn.Module` from rows to scores, through which gradients flow."""
        from eckart.serving.torch_module import Scores

        return Scores(self._program())

    def _program(self) -> "Program":
        from eckart.serving.program import Program, flattened, scores_expression

        own, (columns, width, *_) = self.projection, self.inputs
        scores = scores_expression(own.steps, own.mean, own.matrix, columns, width)
        if own.mean_rest is not None:
            scores = scores - own.mean_rest @ own.matrix
        return Program(*flattened(scores), columns, width, self.names)
