import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from surveys import REGIONS, panel

import eckart
from eckart.interpret.ranking import intervals

FRAME = panel()
INDICATORS = FRAME.iloc[:, 2:]
SCORE = pd.Series(eckart.rank(INDICATORS, cost="能耗").score)
RANK = SCORE.groupby(FRAME["年份"]).rank(ascending=False)
TABLE = FRAME.assign(rank=RANK).pivot(index="地区", columns="年份", values="rank").sort_values(2022)


def ranked(table, within="年份", **options):
    return eckart.rank(table, within=within, cost="能耗", **options)


def assert_panel(ranking):
    assert ranking.columns == tuple(INDICATORS)
    assert ranking.panel.units == list(TABLE.index)
    assert [period[:4] for period in ranking.panel.periods] == ["2020", "2021", "2022"]
    assert_array_equal(ranking.panel.rank, TABLE)
    assert_allclose(np.sort(ranking.score), np.sort(SCORE))


@pytest.mark.parametrize(
    "table",
    [
        FRAME,
        FRAME.sample(frac=1, random_state=0),
        FRAME.set_index(["地区", "年份"]),
        FRAME.set_index(["年份", "地区"]),
        FRAME.set_index("地区"),
        FRAME[::-1].assign(年份=FRAME["年份"].map("{}年".format)),
        FRAME.assign(年份=pd.to_datetime(FRAME["年份"].astype(str))),
        FRAME.astype({"年份": float}),
        FRAME.rename(index="row{}".format),
        {year: part.drop(columns="年份") for year, part in FRAME.groupby("年份")},
        {region: part.drop(columns="地区") for region, part in FRAME.groupby("地区")},
    ],
)
def test_one_set_of_weights_and_ranks_within_each_year(table):
    ranking = ranked(table)
    assert_panel(ranking)
    assert "text-left-out" not in [remark.code for remark in ranking.remarks]


def test_periods_given_as_values_or_as_any_column_of_numbers():
    years = FRAME["年份"].set_axis([f"r{i}" for i in range(30)])
    labelled = INDICATORS.set_axis(years.index)
    assert_array_equal(ranked(labelled, years[::-1]).rank, RANK)
    assert_array_equal(ranked(labelled, years.to_numpy()).rank, RANK)
    waves = ranked(INDICATORS.assign(wave=FRAME["年份"] - 2019), "wave")
    assert_array_equal(waves.rank, RANK)
    assert (waves.panel, waves.periods.names) == (None, ("1", "2", "3"))
    assert_array_equal(waves.rank[waves.order], np.tile(np.arange(1, 11), 3))


@pytest.mark.parametrize("layout", ["long", "merged", "sheets", "csv"])
def test_files(layout, tmp_path):
    path = tmp_path / ("panel.csv" if layout == "csv" else "panel.xlsx")
    if layout == "sheets":
        with pd.ExcelWriter(path) as book:
            for year, part in list(FRAME.groupby("年份"))[::-1]:
                columns = ["地区", *np.roll(INDICATORS.columns, year - 2022)]
                part[columns].to_excel(book, sheet_name=f"{year}年", index=False)
    elif layout == "csv":
        FRAME.to_csv(path, index=False)
    else:
        FRAME.set_index(["地区", "年份"]).to_excel(path, merge_cells=layout == "merged")
    assert_panel(ranked(path))


def test_a_row_that_was_entered_twice_is_named():
    ranking = ranked(pd.concat([FRAME, FRAME[4:5]]))
    assert ranking.panel is None
    assert [(r.code, r.names) for r in ranking.remarks] == [("rows-repeated", ("天津 2021",))]


def test_a_ranking_of_a_frame_can_be_pickled():
    ranking = ranked(FRAME)
    assert_array_equal(pickle.loads(pickle.dumps(ranking)).rank_interval, ranking.rank_interval)


def test_gaps_in_a_panel():
    frame = FRAME.drop(index=2)
    frame.loc[4, "产值"] = np.nan
    ranking = ranked(frame, missing="drop")
    found = pd.DataFrame(ranking.panel.rank, ranking.panel.units)
    assert found.index[-1] == "北京"
    assert np.isnan([found.loc["北京", 2], found.loc["天津", 1]]).all()
    assert list(found.max()) == [10, 9, 9]
    assert np.nanmax(ranking.rank_interval[ranking.period_order(2021)]) <= 9


def test_intervals_are_those_of_a_plain_bootstrap_of_the_regions():
    frame, rng = panel(range(2011, 2023)), np.random.default_rng(0)
    # The years nearly repeat, so redrawing rows would make the intervals far too narrow.
    values = np.repeat(rng.normal(size=(10, 1)) + rng.normal(size=(10, 5)), 12, axis=0)
    frame.iloc[:, 2:] = values = values + 0.01 * rng.normal(size=values.shape)
    refits = (
        eckart.rank(values.reshape(10, 12, 5)[rng.integers(10, size=10)].reshape(-1, 5), 1)
        for _ in range(300)
    )
    ranks = [11 - refit.transform(values[::12])[:, 0].argsort().argsort() - 1 for refit in refits]
    wanted = np.quantile(ranks, [0.025, 0.975], axis=0).T
    found = eckart.rank(frame, 1, within="年份").rank_interval[::12]
    assert abs(found - wanted).mean() < 0.2 * np.diff(wanted).mean()


def test_a_large_panel_is_sampled_by_whole_units(monkeypatch):
    monkeypatch.setattr(intervals, "SAMPLE_ROWS", 12)
    monkeypatch.setattr(intervals, "FEWEST_UNITS", 2)
    evidence = ranked(FRAME).evidence
    assert (list(np.bincount(evidence.units)), evidence.sample.share) == ([3] * 4, 0.4)


def test_new_rows_join_their_own_year(tmp_path):
    ranked(FRAME).save(tmp_path / "ranking")
    loaded = eckart.load(tmp_path / "ranking")
    assert_panel(loaded)
    assert str(loaded) == str(ranked(FRAME))
    assert_allclose(loaded.transform(FRAME), np.c_[SCORE, RANK])
    assert_allclose(loaded.transform(FRAME.set_index(["地区", "年份"]))["rank"], RANK)
    assert_allclose(loaded.transform(FRAME.assign(年份=2030)), np.c_[SCORE, np.full(30, np.nan)])
    assert np.isnan(loaded.transform(INDICATORS.to_numpy()[0])[1])


def test_the_picture_joins_each_regions_ranks():
    from drawing import new_axes

    ax = ranked(FRAME).plot.moves(ax=new_axes())
    assert_array_equal([line.get_ydata() for line in ax.lines], TABLE)
    assert [text.get_text() for text in ax.texts] == list(TABLE.index)
    with pytest.raises(ValueError, match="needs a panel"):
        eckart.rank(INDICATORS).plot.moves()


def test_printing_has_the_regions_by_years():
    lines = str(ranked(FRAME)).partition("Ranks by 年份\n")[2].splitlines()
    assert lines[0].split() == ["地区", "2022", "2021", "2020"]
    assert {line.split()[0] for line in lines[1:11]} == set(REGIONS)


@pytest.mark.parametrize(
    ("table", "within", "message"),
    [
        (FRAME, "year", "within names the column 'year'"),
        (
            FRAME.assign(年份=FRAME["年份"].mask(FRAME.index == 4)),
            "年份",
            "is empty at row index 4",
        ),
        (FRAME, "产值", "each would rank first"),
        (FRAME, [1, 2], "2 values for 30 rows"),
        (
            {1: INDICATORS, 2: INDICATORS.drop(columns="收入")},
            "年份",
            "only one of '1' and '2' has '收入'",
        ),
        ({}, "年份", "no tables to rank"),
    ],
)
def test_refusals(table, within, message):
    with pytest.raises(ValueError, match=message):
        ranked(table, within)


def test_each_sheet_may_number_its_rows_in_its_own_order(tmp_path, caplog):
    with pd.ExcelWriter(tmp_path / "years.xlsx") as book:
        for year, rows in FRAME.groupby("年份"):
            sheet = rows.drop(columns="年份").sort_values("能耗")
            sheet.insert(0, "序号", range(1, len(sheet) + 1))
            sheet.to_excel(book, sheet_name=str(year), index=False)
    assert_panel(ranked(tmp_path / "years.xlsx"))
    assert len(set(caplog.messages)) == len(caplog.messages) > 0


BY_INDICATOR = {
    name: FRAME.pivot(index="地区", columns="年份", values=name).iloc[:, ::-1].add_suffix("年")
    for name in INDICATORS
}


def test_a_table_for_each_indicator_with_the_years_across(tmp_path):
    tables = {n: t.sample(frac=1, random_state=len(n)) for n, t in BY_INDICATOR.items()}
    assert_panel(ranked(tables))
    assert ranked(tables, columns=["2022年", "2020年"]).panel.periods == ("2020", "2022")
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        for name, table in tables.items():
            table.to_excel(book, sheet_name=name)
    assert_panel(ranked(tmp_path / "book.xlsx"))
    for name, table in tables.items():
        table.to_csv(tmp_path / f"{name}.csv", encoding="gbk")
    assert_array_equal(ranked(tmp_path / "*.csv").panel.rank, TABLE)


def test_rows_and_years_that_one_indicator_lacks_are_named():
    longer = BY_INDICATOR["能耗"].assign(**{"2023年": 1.0, "2024年": np.nan})
    longer.loc["全国"] = 2.0
    ranking = ranked(BY_INDICATOR | {"能耗": longer.assign(**{"2024年": np.nan})})
    assert_panel(ranking)
    assert ranking.evidence.origin.reader_remarks[-1].names == ("全国", "2023")
    with pytest.raises(ValueError, match="no name of a row in common"):
        ranked(BY_INDICATOR | {"能耗": longer.rename(index="{}市".format)})


def test_a_file_for_each_year(tmp_path):
    for year, part in FRAME.groupby("年份"):
        part.drop(columns="年份").to_csv(tmp_path / f"{year}.csv", index=False)
    assert_panel(ranked(tmp_path / "*.csv"))


def test_periods_from_a_sheet():
    table = INDICATORS.rename(index="r{}".format)
    sheet = FRAME[["地区", "年份"]].set_axis(table.index)[::-1]
    assert_panel(ranked(table, meta=sheet))


def test_ties_share_a_place_only_within_their_period():
    values = np.array([3.0, 1, 3, 0, 0, 0, -1])[:, None] * [1, 2]
    ranking = eckart.rank(values, within=[1, 1, 1, 1, 2, 2, 2])
    assert_array_equal(ranking.rank, [1, 3, 1, 4, 1, 1, 3])


def test_forgotten_periods_and_earlier_outcomes_are_pointed_out():
    table = FRAME.assign(综合得分=SCORE, Rank=RANK)
    said = {remark.code: remark.names for remark in ranked(table, None).remarks}
    assert (said["outcomes-counted"], said["periods-pooled"]) == (("综合得分", "Rank"), ("年份",))
    chosen = ranked(table, columns=[*INDICATORS, "Rank"])
    assert not {"outcomes-counted", "periods-pooled"} & {remark.code for remark in chosen.remarks}


def test_files_that_cut_one_table_anywhere(tmp_path):
    FRAME[:14].to_csv(tmp_path / "part1.csv", index=False)
    FRAME[14:].to_csv(tmp_path / "part2.csv", index=False)
    ranking = ranked(tmp_path / "part*.csv")
    assert_panel(ranking)
    assert ranking.evidence.origin.name.endswith("part*.csv")
