"""Which settings stand for a method. The grid decides that, never a test score."""

from collections import Counter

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


def oracle_choices(board: Scoreboard, rsm: Setting) -> list[Setting]:
    """What the oracle picks from: `rsm`, its other fixed sizes, and the tuned d, all at one L.

    Tuning may choose sizes that the sweep lacks. Without the tuned d, it could beat the oracle.
    """
    pair = at_equal_size(board, rsm, rsm._replace(ratio=TUNED)) if rsm.ratio != TUNED else None
    first, *tuned = pair or [rsm]
    return [first, *(setting for setting in along_ratio(board, first) if setting != first), *tuned]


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
