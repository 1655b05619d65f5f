"""What the user has chosen, and the way back to earlier choices."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, Generic, Self, TypeVar

from eckart.interpret.rotation import ROTATIONS
from eckart.names import Names

T = TypeVar("T")

# The public function behind each method.
METHODS = {"pca": "analyze", "robust": "robust_pca", "sparse": "sparse_pca", "kernel": "kernel_pca"}
KERNELS = ("rbf", "laplacian", "poly", "sigmoid", "cosine", "linear")
MOST_UNDONE = 100


@dataclass(frozen=True)
class Settings:
    """All that decides a fit of one table. A method ignores those that it lacks.

    Attributes:
        steps: as they are typed.
        rows_out: the positions of the rows that are left out, in order.
    """

    method: str = "pca"
    k: int | float | str | None = 0.85
    scale: Any = True
    steps: tuple[str, ...] = ()
    missing: str = "fit"
    rotation: str | None = None
    nonzeros: int | None = None
    kernel: str = KERNELS[0]
    rows_out: tuple[int, ...] = ()
    variables_out: Names = ()

    def __post_init__(self) -> None:
        known = self.method in METHODS and self.kernel in KERNELS
        if not (known and self.rotation in (None, *ROTATIONS)):
            raise ValueError("that method, kernel or rotation is not known")

    def without(self, rows: Any, variables: Any) -> Self:
        """With these left out too."""
        return replace(
            self,
            rows_out=tuple(sorted({*self.rows_out, *map(int, rows)})),
            variables_out=tuple(dict.fromkeys((*self.variables_out, *variables))),
        )


@dataclass(frozen=True)
class Look:
    """How a fit is drawn: the two components, counted from 1, and the columns that mark rows."""

    axes: tuple[int, int] = (1, 2)
    colour: Hashable | None = None
    shape: Hashable | None = None


@dataclass(frozen=True)
class History(Generic[T]):
    """The present choice between those before it and those that were undone."""

    now: T
    past: tuple[T, ...] = ()
    future: tuple[T, ...] = ()

    def then(self, choice: T) -> "History[T]":
        return History(choice, (*self.past, self.now)[-MOST_UNDONE:])

    def undone(self) -> "History[T]":
        if not self.past:
            return self
        return History(self.past[-1], self.past[:-1], (self.now, *self.future))

    def redone(self) -> "History[T]":
        if not self.future:
            return self
        return History(self.future[0], (*self.past, self.now), self.future[1:])
