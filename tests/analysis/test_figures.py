import numpy as np
import pytest
from analysis.simulated import DEFAULT_GRID, broken, simulate
from matplotlib.figure import Figure
from pytest import approx

from rsm_bench.analysis import Scoreboard, figures, merge
from rsm_bench.analysis.shared_scores import shared_scores
from rsm_bench.errors import UserError

RESULTS = broken(simulate(8, **DEFAULT_GRID), "dataset == 'set-00' and ratio == '0.1'")
BOARD = Scoreboard(merge([RESULTS]))
PLAIN = RESULTS.scores.query("replace == 'false' and voting == 'soft'")


@pytest.fixture
def ax():
    return Figure().subplots()


def lines(ax):
    return {line.get_label(): line for line in ax.lines}


def test_every_line_of_the_ratio_curve_is_on_the_same_datasets(ax):
    drawn = lines(figures.ratio_curve(BOARD, ax=ax))
    means = PLAIN.query("dataset != 'set-00' and L == 100").groupby(["method", "ratio"])
    means = means["accuracy"].mean()
    assert list(drawn["RSM"].get_xdata()) == [0.1, 0.25, 0.5, 0.75]
    assert drawn["RSM"].get_ydata() == approx(means["rsm"][DEFAULT_GRID["ratios"]].to_numpy())
    assert drawn["Bagging"].get_ydata()[0] == approx(means["bagging", "1"])
    assert "7 datasets" in ax.get_title()
    assert "D/2" in [label.get_text() for label in ax.get_xticklabels()]


def test_the_size_curve_shows_fold_means_and_keeps_the_colours(ax):
    by_size = lines(figures.size_curve(BOARD, ax=ax))
    by_ratio = lines(figures.ratio_curve(BOARD, ax=Figure().subplots()))
    forest = PLAIN.query("method == 'forest'").groupby("L")["accuracy"].mean()
    assert by_size["Random forest"].get_ydata() == approx(forest.to_numpy())
    names = ["RSM", "Bagging", "Random forest", "Single model"]
    colours = [by_size[name].get_color() for name in names]
    assert colours == [by_ratio[name].get_color() for name in names]
    assert len(set(colours)) == 4


def test_the_heat_map_is_relative_to_the_headline(ax):
    cells = figures.ratio_size_heatmap(BOARD, ax=ax).collections[0].get_array()
    means = PLAIN.query("dataset != 'set-00' and method == 'rsm'")
    means = means.pivot_table("accuracy", "ratio", "L").loc[DEFAULT_GRID["ratios"][::-1]]
    assert np.asarray(cells) == approx(100 * (means - means.loc["half", 100]).to_numpy())


def test_the_scatter_has_rsm_upwards(ax):
    points = figures.against_baseline(BOARD, "bagging", ax=ax).collections[0].get_offsets()
    means = PLAIN.query("L == 100 and ratio in ['half', '1']")
    means = means.pivot_table("accuracy", "dataset", "method")
    assert np.asarray(points) == approx(means[["bagging", "rsm"]].to_numpy())


def test_errors_with_units_are_scattered_as_ratios(ax):
    results = simulate(task="regression")
    figures.against_baseline(Scoreboard(merge([results])), "single", ax=ax)
    means = results.scores.pivot_table("rmse", "dataset", "method")
    ratios = np.asarray(ax.collections[0].get_offsets())[:, 1]
    assert ratios == approx((means["rsm"] / means["single"]).to_numpy())


def test_the_kappa_error_diagram_shows_member_error(ax):
    points = figures.kappa_error(BOARD, ax=ax).collections[0].get_offsets()
    rsm = PLAIN.query("L == 100 and ratio == 'half'").groupby("dataset")
    expected = np.column_stack([rsm["kappa"].mean(), 1 - rsm["member_score"].mean()])
    assert np.asarray(points) == approx(expected)


@pytest.mark.parametrize(("posthoc", "name"), [("wilcoxon", "Holm"), ("nemenyi", "CD = 1.95")])
def test_the_diagram_names_its_test_and_draws_its_groups(ax, posthoc, name):
    results = simulate(15, methods=["rsm", "single", "a", "b", "c", "d"])
    board = Scoreboard(merge([results]), posthoc=posthoc)
    figures.critical_difference_diagram(board, ax=ax)
    ranking = shared_scores(board).ranking
    bars = [list(line.get_xdata()) for line in ax.lines if line.get_gid() == "group"]
    assert bars and bars == [list(ranking.ranks[[g[0], g[-1]]]) for g in ranking.groups]
    assert name in ax.get_title()


def test_a_figure_that_the_sweep_cannot_support_says_what_to_sweep(ax):
    with pytest.raises(UserError, match="sweep ratio or d"):
        figures.ratio_curve(Scoreboard(merge([simulate(2)])), ax=ax)
    with pytest.raises(UserError, match="Unknown learner 'tre'"):
        figures.size_curve(BOARD, "tre", ax=ax)
