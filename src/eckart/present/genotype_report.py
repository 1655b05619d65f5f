"""The page that reports on the components of genotypes."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from importlib.metadata import version
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from eckart.arrays import Array
from eckart.interpret.analysis.associations import Associations, associations
from eckart.interpret.genotypes import (
    FewSamples,
    Region,
    genome_order,
    region_behind,
    samples_behind,
)
from eckart.messages import Remark
from eckart.present.language import Wording
from eckart.present.page import Code, Fact, Page, Part, Picture, Section, Shaded
from eckart.present.plots.genome import draw_genome
from eckart.present.plots.rows import draw_pairs, draw_scores
from eckart.present.plots.variance import draw_scree
from eckart.present.report.pictures import HALF, STRIP
from eckart.present.views.components import Components
from eckart.present.views.genome import genome_view
from eckart.present.views.groups import MOST_GROUPS, is_measurement
from eckart.present.views.scree import scree_view
from eckart.results.grid import Grid
from eckart.results.model import Model
from eckart.sources.genotypes.block import Genotypes

# So many of the first components are examined and drawn along the genome, and so many in pairs.
MOST_EXAMINED, MOST_PAIRED = 20, 4
# A column of the sheet that accounts for this share of a component is named in the summary.
STRONG = 0.5


@dataclass(frozen=True, kw_only=True)
class GenotypeReport:
    """What the page shows.

    Attributes:
        sheet: a sample sheet's columns, in the order of the samples.
        sheet_remarks: on the samples that it does not match.
        groups, shapes: those of its columns that colour and mark the samples.
        axes: the two components to draw, counted from 1.
        command: the line that makes the page again.
    """

    model: Model
    source: Genotypes
    sheet: Mapping[Hashable, Array]
    sheet_remarks: Sequence[Remark]
    say: Wording
    groups: str | None
    shapes: str | None
    axes: Sequence[int] | None
    command: str

    def page(self) -> Page:
        say = self.say
        sections = [
            Section(say("Summary"), [*self._facts(), *self._findings(), *self._overview()]),
            Section(say("The components"), [self._variance(), *self._pairs(), *self._sheet()]),
            Section(say("Along the genome"), list(self._genome())),
            Section(say("Scores"), [self._table()]),
            Section(say("What was read"), self._reading()),
            Section(say("Method"), self._method()),
        ]
        name = Path(self.source.cohort.name).name
        return Page(say("Principal components of genotypes"), name, sections, say.lang)

    @cached_property
    def _scores(self) -> Array:
        return self.model.scores_of(self.source)

    @cached_property
    def _order(self) -> Array:
        return genome_order(self.source.cohort.sites)

    @cached_property
    def _causes(self) -> list[tuple[Region | None, FewSamples | None]]:
        """For each of the first components that has any variance."""
        model, cohort = self.model, self.source.cohort
        # Who made a component is judged by the scores that they had in the fit.
        fitted = model.projection.scores(self.source.filled(model.mean))
        return [
            (
                region_behind(model.components[j], cohort.sites, self._order),
                samples_behind(fitted[:, j], cohort),
            )
            for j in range(min(int(np.count_nonzero(model.deviations)), MOST_EXAMINED))
        ]

    @cached_property
    def _associations(self) -> Associations:
        """With the columns of measurements, and those of groups that have three samples each."""
        numeric = tuple(name for name, cells in self.sheet.items() if is_measurement(cells))
        columns = {
            name: cells
            for name, cells in self.sheet.items()
            if name in numeric or 2 <= _count_values(cells) <= min(len(cells) / 3, 200)
        }
        placed = np.isfinite(self._scores[:, 0]).astype(float)
        return associations(columns, numeric, self._scores.astype(float), placed)

    @cached_property
    def _colour_column(self) -> Hashable | None:
        """By default the groups that best account for the first components; few, if they do."""
        found = self._associations
        strengths = np.nan_to_num(found.strength[:, :2]).sum(axis=1)
        ranks = {
            name: (strength > STRONG and _count_values(self.sheet[name]) <= MOST_GROUPS, strength)
            for name, strength, is_numeric in zip(
                found.names, strengths, found.is_numeric, strict=True
            )
            if not is_numeric
        }
        return self.groups or max(ranks, key=ranks.__getitem__, default=None)

    def _facts(self) -> list[Fact]:
        model, say = self.model, self.say
        return [
            Fact(f"{model.n_rows:,}", say("samples typed")),
            Fact(f"{len(model.mean):,}", say("variants used")),
            Fact(f"{model.cumulative[-1]:.1%}", say("of the variance, with k = {k:,}", k=model.k)),
        ]

    def _findings(self) -> Iterator[str]:
        say, names = self.say, self.model.names
        spread = [n for n, found in zip(names, self._causes, strict=False) if found == (None, None)]
        if spread:
            phrase = "Spread over the whole genome and over many samples: {names}."
            yield say(phrase, names=say.listed(spread, MOST_EXAMINED))
        found = self._associations
        strong = (found.strength >= STRONG) & found.significant()
        for column, follows in zip(found.names, strong, strict=True):
            if follows.any():
                phrase = "The sheet's column {column} accounts for most of {names}."
                which = [names[j] for j in np.flatnonzero(follows)]
                yield say(phrase, column=say.listed([column]), names=say.listed(which))
        for name, (region, few) in zip(names, self._causes, strict=False):
            if region is not None:
                yield self._region_finding(name, region)
            if few is not None:
                yield self._samples_finding(name, few)
        if any(few and few.kinship for _, few in self._causes):
            yield say(
                "Kinship is 0.25 for siblings, and 0.5 for duplicates. Fit again with one sample "
                "of each family, and project the others."
            )

    def _region_finding(self, name: str, region: Region) -> str:
        phrase = (
            "{name} comes from one region and not from ancestry: {count:,} variants on chromosome "
            "{chromosome}, from position {start:,} to {end:,}, carry {share:.0%} of it. An "
            "inversion or other long-range linkage does that. Prune or leave out those variants, "
            "and fit again."
        )
        return self.say(phrase, name=name, count=len(region.variants), **region._asdict())

    def _samples_finding(self, name: str, few: FewSamples) -> str:
        say = self.say
        samples = say.listed(self.source.cohort.labels[few.samples].texts)
        if few.kinship is None:
            phrase = (
                "{name} comes from very few samples: {share:.0%} of it lies in {samples}. They may "
                "have an ancestry of their own, or faulty calls. Check them before you use it."
            )
        else:
            phrase = (
                "{name} comes from a few related samples and not from ancestry: {samples} carry "
                "{share:.0%} of it, and their kinship is up to {kinship:.2f}."
            )
        return say(phrase, name=name, samples=samples, share=few.share, kinship=few.kinship)

    def _view(self, components: Sequence[int] | None, **options: Any) -> Any:
        shown = Components(names=self.model.names, explained=self.model.explained)
        return shown.scores_view(
            self._scores,
            components=components,
            groups=self.sheet.get(self._colour_column),
            group_name=self._colour_column,
            shapes=self.sheet.get(self.shapes),
            shape_name=self.shapes,
            ellipses=None,
            lang=self.say.lang,
            **options,
        )

    def _overview(self) -> list[Picture]:
        say, view = self.say, self._view(self.axes, labels=self.source.labels)
        # The farthest of thousands of samples are the tip of a population, and say nothing.
        if len(view.named) < self.source.n_rows:
            view = replace(view, named=view.named[:0])
        scree = scree_view(self.model.explained, lang=say.lang)
        samples = say("The samples. Those that lie close together are genetically alike.")
        shares = say("Scree plot: each component's share of the variance, and the running total.")
        return [
            Picture(samples, partial(draw_scores, view), HALF),
            Picture(shares, partial(draw_scree, scree), (3.0, HALF[1])),
        ]

    def _pairs(self) -> list[Picture]:
        if self.model.k < 3:
            return []
        pairs = combinations(range(min(self.model.k, MOST_PAIRED)), 2)
        views = {(i, j): self._view((i + 1, j + 1), labels=None) for i, j in pairs}
        caption = self.say("The samples on each pair of the first components.")
        return [Picture(caption, partial(draw_pairs, views), (4.4, 4.4))]

    def _variance(self) -> Grid:
        model, say = self.model, self.say
        plinks = model.eigenvalues * (model.weight - model.ddof) / len(model.mean)
        columns = {
            say("Eigenvalue"): model.eigenvalues,
            say("As in PLINK"): plinks,
            say("Share"): model.explained,
            say("Shrinkage"): model.shrinkage,
        }
        cells, formats = np.column_stack([*columns.values()]), [".2f", ".3f", ".2%", ".2f"]
        return Grid(say("Share of variance"), model.names, [*columns], cells, formats)

    def _sheet(self) -> list[Part]:
        found = self._associations
        if not found.names:
            return []
        title = self.say("The share of each component that the sheet's columns account for")
        grid = Grid(title, found.names, self.model.names, found.strength, ".2f")
        return [Shaded(grid, np.where(found.significant(), found.strength, np.nan))]

    def _genome(self) -> Iterator[Part]:
        yield self.say(
            "The size of each variant's loading, by chromosome. Ancestry gives an even band. A "
            "tower shows a region that makes a component by itself, and is drawn in orange."
        )
        sites, loadings = self.source.cohort.sites, self.model.loadings
        for j, (region, _) in enumerate(self._causes):
            name, marked = self.model.names[j], region and region.variants
            view = genome_view(loadings[:, j], sites, self._order, name, marked)
            caption = self.say("Loadings on {name}", name=name)
            yield Picture(caption, partial(draw_genome, view), (STRIP[0], 0.9))

    def _table(self) -> Grid:
        labels, title = self.source.cohort.labels, self.say("Scores")
        return Grid(title, labels.texts, self.model.names, self._scores, ".3f", labels.heading)

    def _reading(self) -> list[Part]:
        say, source = self.say, self.source
        read = say(
            "{samples:,} samples at {variants:,} variants shape the components, and {share:.2%} of "
            "their calls are missing.",
            samples=source.n_rows,
            variants=source.n_columns,
            share=source.gaps.mean() / source.n_columns,
        )
        return [read, *map(say.sentence, (*self.model.remarks, *self.sheet_remarks))]

    def _method(self) -> list[Part]:
        say = self.say
        method = say(
            "A call g of an allele with the frequency f becomes (g − 2f) / √(2f(1 − f)), and a "
            "missing call 0. Shrinkage is the spread that new samples' scores will have, as a "
            "share of these samples'. The eigenvalues' estimated relative error is at most "
            "{error:.0e}. Made by eckart {version}.",
            error=self.model.error.max(),
            version=version("eckart"),
        )
        again = say("This command makes the report again. A file's folders may have to be added.")
        return [method, again, Code(self.command)]


def _count_values(cells: Array) -> int:
    return len(set(map(str, cells.tolist())))
