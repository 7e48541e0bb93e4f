"""Which settings stand for a method. The grid decides that, never a test score."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from rsm_bench.analysis.ranks import Ranking, rank
from rsm_bench.analysis.scoreboard import Scoreboard
from rsm_bench.analysis.settings import (
    ALL,
    BASELINES,
    FORESTS,
    HALF,
    TUNED,
    Setting,
    contender_name,
)
from rsm_bench.errors import UserError, unknown

Pair = tuple[Setting, Setting]

_VOTINGS = ["soft", "mean", "own", "hard"]
_WIDE = 0.75  # a ranking on fewer of the datasets than this is followed by one on more


def well_covered(board: Scoreboard, settings: list[Setting]) -> list[Setting]:
    """Leave out the corners of the grid that ran on under half as many datasets as the rest."""
    most = max(map(board.coverage, settings), default=0)
    return [setting for setting in settings if 2 * board.coverage(setting) >= most]


def headline(board: Scoreboard, method: str, learner: str) -> Setting:
    """The textbook form: d = D/2, else tuned d, else the size nearest D/2; the largest L."""
    candidates = well_covered(board, board.matching(method=method, learner=learner))
    if method in (*BASELINES, "extra_trees"):
        ratios = [TUNED, ALL] if _only_tuned_rsm(board) else [ALL, TUNED]
    else:
        ratios = [HALF, TUNED]

    def preference(setting: Setting) -> tuple[object, ...]:
        return (
            _position(setting.ratio, ratios),
            0 if setting.ratio in ratios else abs(board.share(setting) - 0.5),
            _position(setting.replace, ["false", "true"]),
            setting.rows != ALL,
            _position(setting.voting, _VOTINGS),
            board.ensemble_size != setting.L,
            -setting.L,
        )

    return min(candidates, key=preference)


def _position(value: str, preferred: list[str]) -> int:
    return preferred.index(value) if value in preferred else len(preferred)


def _only_tuned_rsm(board: Scoreboard) -> bool:
    ratios = {setting.ratio for setting in board.matching(method="rsm")}
    return TUNED in ratios and HALF not in ratios


def learners(board: Scoreboard) -> list[str]:
    """The learners with RSM results."""
    return list(dict.fromkeys(setting.learner for setting in board.matching(method="rsm")))


def rsm_headline(board: Scoreboard, learner: str | None = None) -> Setting:
    """RSM's headline with `learner`, by default the first."""
    known = learners(board)
    if not known:
        raise UserError("The study has no RSM results. Run it with rsm among the methods.")
    if learner is not None and learner not in known:
        raise unknown("learner", learner, known)
    return headline(board, "rsm", learner or known[0])


def sizes(board: Scoreboard, setting: Setting) -> dict[int, Setting]:
    """`setting` at each of its ensemble sizes, in rising order."""
    return {variant.L: variant for variant in well_covered(board, board.variants(setting, "L"))}


def along_ratio(board: Scoreboard, setting: Setting) -> list[Setting]:
    """`setting` at each fixed subspace size, rising, without mere synonyms of D/2."""
    grid = [variant for variant in board.variants(setting, "ratio") if variant.has_fixed_size]
    if (half := setting._replace(ratio=HALF)) in grid:
        d = board.values(half, "d")
        grid = [s for s in grid if s == half or not board.values(s, "d").equals(d)]
    return sorted(grid, key=board.share)


def at_equal_size(board: Scoreboard, first: Setting, second: Setting) -> Pair | None:
    """Both settings at the largest L they share."""
    return _first_well_covered(board, _equal_sizes(board, first, second))


def _equal_sizes(board: Scoreboard, first: Setting, second: Setting) -> list[Pair]:
    theirs = {variant.L: variant for variant in board.variants(second, "L")}
    if set(theirs) == {1} and second.may_lack_size:
        return [(first, second)]
    pairs = [(ours, theirs[ours.L]) for ours in board.variants(first, "L") if ours.L in theirs]
    return sorted(pairs, key=lambda pair: (board.ensemble_size != pair[0].L, -pair[0].L))


def _first_well_covered(board: Scoreboard, pairs: list[Pair]) -> Pair | None:
    shared = {pair: len(board.gains(*pair)) for pair in pairs}
    needed = max([1, *shared.values()]) / 2
    return next((pair for pair, count in shared.items() if count >= needed), None)


def baselines(board: Scoreboard, rsm: Setting) -> dict[str, Pair]:
    """For each baseline, the fair pair: same learner, same L and, if swept, the same voting."""

    def distance(other: Setting) -> tuple[int, ...]:
        return (
            (other.ratio == TUNED) != (rsm.ratio == TUNED),
            other.voting != rsm.voting,
            _position(other.voting, _VOTINGS),
            other.rows != rsm.rows,
            other.rows != ALL,
        )

    found = {}
    for method in BASELINES:
        learner = {} if method in FORESTS else {"learner": rsm.learner}
        kinds = dict.fromkeys(s._replace(L=1) for s in board.matching(method=method, **learner))
        pairs = [p for kind in sorted(kinds, key=distance) for p in _equal_sizes(board, rsm, kind)]
        if pair := _first_well_covered(board, pairs):
            found[method] = pair
    return found


def entrants(board: Scoreboard) -> dict[str, Setting]:
    """Every method and learner's headline by name, at the largest L that most of them share."""
    contenders = dict.fromkeys((s.method, s.learner) for s in board.settings)
    ladders = [sizes(board, headline(board, *contender)) for contender in contenders]
    counts = Counter(size for ladder in ladders for size in ladder if size > 1)
    common = board.ensemble_size or max(counts, key=lambda size: (counts[size], size), default=1)
    named = {}
    for ladder in ladders:
        setting = ladder[min(ladder, key=lambda size: (size == 1 != common, abs(size - common)))]
        sizeless = setting.L == 1 and setting.may_lack_size
        name = setting.name + ("" if common == setting.L or sizeless else f", L = {setting.L}")
        named[f"{name} [{setting.method}]" if name in named else name] = setting
    return named


def unscored(board: Scoreboard) -> list[str]:
    """Methods without one complete result: they failed, were skipped, or lack the metric."""
    scored = {(setting.method, setting.learner) for setting in board.settings}
    tried = board.folds[["method", "learner"]].drop_duplicates().itertuples(index=False, name=None)
    return [contender_name(*contender) for contender in tried if contender not in scored]


@dataclass(frozen=True, eq=False)
class Field:
    """Named settings, and their points on the datasets that all of them finished."""

    board: Scoreboard
    settings: dict[str, Setting]
    points: pd.DataFrame
    absent: list[str]

    @property
    def left_out(self) -> list[str]:
        return list(self.board.datasets.index.difference(self.points.index))

    @cached_property
    def ranking(self) -> Ranking:
        return rank(self.board.by_family(self.points), self.board.posthoc, self.board.alpha)

    def seconds(self, name: str) -> float:
        """The median over datasets of a fold's own time: fitting, applying and any search."""
        seconds = self.board.values(self.settings[name], "own_seconds")
        return float(seconds.reindex(self.points.index).median())


def field(board: Scoreboard, settings: dict[str, Setting] | None = None, share: float = 0) -> Field:
    """Put settings (by default the entrants) on common ground.

    While they have no dataset in common, or under `share` of them, the narrowest stands down.
    """
    settings = entrants(board) if settings is None else settings
    if not settings:
        raise UserError("No configuration finished all its folds. Run the sweep again.")
    points = board.table(settings.values()).set_axis(list(settings), axis=1).dropna(how="all")
    needed, absent = max(1, share * len(points)), []
    while len(points.dropna()) < needed and points.shape[1] > 1:
        absent.append(points.count().iloc[::-1].idxmin())
        points = points.drop(columns=absent[-1])
    return Field(board, {name: settings[name] for name in points}, points.dropna(), absent)


def fields(board: Scoreboard) -> list[Field]:
    """Everyone on the shared datasets; if those are few, also the widely run methods alone."""
    settings = entrants(board)
    everyone, wide = field(board, settings), field(board, settings, _WIDE)
    worthwhile = len(wide.settings) > 1 and len(wide.points) > len(everyone.points)
    return [everyone, wide] if worthwhile else [everyone]
