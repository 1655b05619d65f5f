"""These are now in `rotation`."""

from eckart.interpret.rotation import RotatedComponents, rotate_model, score_coefficients

__all__ = ["RotatedComponents", "rotate_model", "score_coefficients"]
