"""The plots of a factor model, until it builds its own `Components`."""

from typing import Any

from eckart.present.plots.components import LoadingPlots
from eckart.present.views.components import Components
from eckart.present.views.scores import row_labels as row_labels


class FactorPlots(LoadingPlots):
    def __init__(self, model: Any) -> None:
        shown = Components(
            names=model.names,
            explained=model.explained,
            noun="Factor",
            columns=model.columns,
            loadings=model.loadings,
            correlations=model.structure,
        )
        super().__init__(shown, model.transform)
