"""A model's map from rows to scores, for runtimes that have no eckart: ONNX and PyTorch.

The map is written once, as a `Program`, which `onnx_file` and `torch_module` translate.

How a step joins:

- A linear step needs only its `folded`. Those that come last cost nothing, for they are folded into
  the model's matrix. With an `undo` too, the point on which rows are centred is found more quickly.
- Any other step defines `served(rows)`, which does to an `Expression` what `apply` does to a block,
  such as `return (rows + 1).log()`. So does a linear step whose matrix would be large, such as a
  choice among many columns. It should subtract means before it squares, as it may run in float32.
- A step with neither is refused by its name.

A new operator is a method of `steps.expression.Expression`, and a line in `torch_module.OPERATORS`.
"""
