"""scikit-learn classes: the only place that imports scikit-learn."""
