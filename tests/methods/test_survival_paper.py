"""The methods of the EsmamDS paper on its own tables. The benchmark runs all 30 seeds."""

import numpy as np
import pytest
from scipy import stats

import sdql
from benchmarks import survival_paper as paper

N_SEEDS = 3
ROWS = [
    (algorithm, baseline)
    for baseline in paper.TABLE_IV
    for algorithm in paper.TABLE_IV[baseline] + paper.NOT_IN_THE_PAPER[baseline]
]


@pytest.fixture(scope="module")
def study(papers):
    """A connection with the 14 tables, and the figures to compare with."""
    with sdql.connect() as con:
        yield con, paper.load(con, papers)


@pytest.mark.parametrize(("algorithm", "baseline"), ROWS)
def test_means_lie_in_the_bands(study, algorithm, baseline):
    con, figures = study
    assert paper.misses(paper.assess(con, algorithm, baseline, N_SEEDS), figures, baseline) == []


def test_the_band_tells_esmam_from_esmamds(study):
    con, figures = study
    runs = paper.assess(con, "Esmam", "population", 1).assign(algorithm="EsmamDS")
    assert any(miss.startswith("setCov") for miss in paper.misses(runs, figures, "population"))


def test_ranks_of_the_published_set_coverage(study):
    con, figures = study
    ranks = paper.ranks(con, paper.published_runs(figures, "population"), "set_cov")
    expected = {"EsmamDS": 1.14, "Esmam": 2.21, "BS-SD": 3.46, "DSSD-CBSS": 4.04, "BS-EMM": 4.14}
    assert ranks.mean_rank.round(2).to_dict() == expected
    assert ranks.chi_squared.iloc[0] == pytest.approx(37.70, abs=0.005)
    assert ranks.p_value.iloc[0] == pytest.approx(1.29e-7, rel=0.005)
    assert ranks.critical_difference.iloc[0] == pytest.approx(1.63, abs=0.005)


def test_bs_emm_gives_the_published_subgroups_of_veteran(study):
    con, _ = study
    found = con.sql(paper.query("BS-EMM", "population", "veteran")).df()
    karno, small = {"karno = '[10.00,40.00)'"}, {"\"cell-type\" = 'small'", "treat = 'test'"}
    expected = [karno, karno | {"pt = 'no'"}, small, small | {"pt = 'no'"}]
    assert [set(predicate.split(" AND ")) for predicate in found.predicate] == expected
    assert list(found["size"]) == [22, 16, 18, 14]


def quality_on_veteran(con, method, baseline, cell_type, treat):
    found = con.sql(
        f'MINE SURVIVAL FROM veteran BY treat, "cell-type" BASELINE {baseline} '
        f"USING {method}(width = 20, depth = 2, min_coverage = 0.05) LIMIT 20"
    ).df()
    is_it = [f"'{cell_type}'" in each and f"'{treat}'" in each for each in found.predicate]
    [row] = found[np.array(is_it)].itertuples()
    return row.size, row.quality


@pytest.mark.parametrize(
    ("baseline", "n_others", "expected"),
    [("population", 137, 0.99825801), ("complement", 117, 0.99998816)],
)
def test_bs_sd_ranks_by_students_t(study, baseline, n_others, expected):
    size, t = quality_on_veteran(study[0], "bs_sd", baseline, "aquamous", "test")
    assert size == 20
    assert 1 - 2 * stats.t.sf(t, size + n_others - 2) == pytest.approx(expected, abs=1e-8)


def test_dssd_ranks_by_the_one_sample_t(study):
    found = quality_on_veteran(study[0], "dssd_cbss", "population", "large", "standard")
    assert found == pytest.approx((15, 2.274229), abs=1e-6)
