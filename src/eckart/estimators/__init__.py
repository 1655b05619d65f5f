"""scikit-learn classes: the only place that imports scikit-learn."""

# Every class needs it, and CPython imports it measurably slower from deeper in the call stack.
import sklearn.base  # noqa: F401
