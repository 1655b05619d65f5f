import numpy as np
import pytest
from genotype_files import simulated, write_bed
from reference import reference_file

import eckart
from eckart.interpret.genotypes import genome_order, region_behind, samples_behind


def causes(path, k):
    source = eckart.genotypes(path)
    model, order = eckart.pca(source, k), genome_order(source.sites)
    regions = [region_behind(component, source.sites, order) for component in model.components]
    return regions, [samples_behind(s, source.cohort) for s in model.transform(source).values.T]


@pytest.mark.parametrize(("n", "p"), [(12, 60), (40, 300), (150, 4000), (600, 200)])
@pytest.mark.parametrize("groups", [1, 3])
def test_ancestry_and_noise_have_no_other_cause(tmp_path, n, p, groups):
    path = write_bed(tmp_path / "c.bed", simulated(n, p, groups=groups, missing=0.02))
    assert causes(path, 10) == ([None] * 10, [None] * 10)


def test_nor_have_hapmaps_populations():
    assert causes(reference_file("genotypes", "hapmap3.bed"), 5) == ([None] * 5, [None] * 5)


def test_an_inversion_is_found_though_the_file_is_not_sorted(tmp_path):
    calls, random = simulated(200, 4400, groups=2), np.random.default_rng(1)
    inverted = random.binomial(2, 0.4, (200, 1))
    calls[:, 1450:1530] = np.where(random.random((200, 80)) < 0.9, inverted, calls[:, 1450:1530])
    order = random.permutation(4400)
    path = write_bed(
        tmp_path / "c.bed", calls[:, order], chromosomes=1 + order // 200, positions=1000 * order
    )
    (first, second, third), samples = causes(path, 3)
    assert (first, third, samples) == (None, None, [None] * 3)
    assert second[:3] == ("8", 1_450_000, 1_529_000)


def test_relatives_are_told_from_a_small_group_of_other_ancestry(tmp_path):
    calls, random = simulated(300, 5000, groups=2, drift=0.05), np.random.default_rng(1)
    calls[:6] = random.binomial(1, calls[[6, 8]] / 2, (6, 2, 5000)).sum(axis=1)
    frequencies = np.clip(calls.mean(axis=0) / 2 + random.normal(0, 0.3, 5000), 0.01, 0.99)
    calls[20:24] = random.binomial(2, frequencies, (4, 5000))
    regions, (ancestry, *others) = causes(write_bed(tmp_path / "c.bed", calls), 3)
    family, strangers = sorted(others, key=lambda few: few.samples.min())
    assert (regions, ancestry) == ([None] * 3, None)
    assert sorted(family.samples) == [0, 1, 2, 3, 4, 5, 6, 8]
    assert family.kinship == pytest.approx(0.25, abs=0.04)
    assert (sorted(strangers.samples), strangers.kinship) == ([20, 21, 22, 23], None)
