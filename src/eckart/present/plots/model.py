"""The plots of results that do not yet build their own `Components`."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from eckart.present.plots import components
from eckart.present.views.components import Components
from eckart.present.views.components import with_named_groups as with_named_groups
from eckart.sources.opening import in_memory


@dataclass(frozen=True)
class ScorePlots:
    model: Any
    ellipses: ClassVar[str | None] = "rows"

    def __getattr__(self, name: str) -> Any:
        return getattr(self._plots(), name)

    def scores(self, data: Any, **options: Any) -> Any:
        return self._plots().scores(data, **{"ellipses": self.ellipses} | options)

    def _plots(self) -> Any:
        shown = Components(names=self.model.names, explained=self.model.explained)
        return components.ScorePlots(shown, self.model.transform)


@dataclass(frozen=True)
class ModelPlots(ScorePlots):
    @property
    def _correlations(self) -> Any:
        model = self.model
        return model.loadings / np.where(model.std > 0, model.std / model.scale, np.inf)[:, None]

    def _plots(self) -> Any:
        model = self.model
        shown = Components(
            names=model.names,
            explained=model.explained,
            columns=model.columns,
            loadings=model.loadings,
            correlations=self._correlations if model.centred else None,
        )

        def variables_of(data: Any) -> Any:
            values = in_memory(data, model.columns).values
            return (values - model.mean) / model.scale if model.scaled else values

        return components.ModelPlots(shown, model.transform, variables_of)
