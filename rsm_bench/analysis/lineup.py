"""Which settings stand for a method. The grid decides that, never a test score."""

from collections import Counter
from collections.abc import Sequence

from rsm_bench.analysis.scoreboard import Scoreboard
from rsm_bench.analysis.settings import BASELINES, FORESTS, Setting, model_title
from rsm_bench.errors import UserError, unknown
from rsm_bench.sizes import ALL, HALF, TUNED, Size

Pair = tuple[Setting, Setting]

_VOTINGS = ["soft", "mean", "own", "hard"]


def well_covered(board: Scoreboard, settings: list[Setting]) -> list[Setting]:
    """Leave out the corners of the grid that ran on under half as many datasets as the rest."""
    most = max(map(board.coverage, settings), default=0)
    return [setting for setting in settings if 2 * board.coverage(setting) >= most]


def headline(board: Scoreboard, method: str, learner: str) -> Setting:
    """The textbook form: d = D/2, else tuned d, else the size nearest D/2; the largest L."""
    candidates = well_covered(board, board.matching(method=method, learner=learner))
    ratios: list[Size]
    if method in (*BASELINES, "extra_trees"):
        ratios = [TUNED, ALL] if _only_tuned_rsm(board) else [ALL, TUNED]
    else:
        ratios = [HALF, TUNED]

    def preference(setting: Setting) -> tuple[object, ...]:
        return (
            _position(setting.ratio, ratios),
            0 if setting.ratio in ratios else abs(board.share(setting) - 0.5),
            _position(setting.replace, [False, True]),
            setting.rows != ALL,
            _position(setting.voting, _VOTINGS),
            board.ensemble_size != setting.L,
            -setting.L,
        )

    return min(candidates, key=preference)


def _position(value: object, preferred: Sequence[object]) -> int:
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


def along_ensemble_size(board: Scoreboard, setting: Setting) -> dict[int, Setting]:
    """`setting` at each of its ensemble sizes, in rising order."""
    return {variant.L: variant for variant in well_covered(board, board.variants(setting, "L"))}


def along_ratio(board: Scoreboard, setting: Setting) -> list[Setting]:
    """`setting` at each fixed subspace size, rising, without mere synonyms of D/2."""
    grid = [variant for variant in board.variants(setting, "ratio") if variant.has_fixed_size]
    if (half := setting._replace(ratio=HALF)) in grid:
        d = board.values(half, "d")
        grid = [other for other in grid if other == half or not board.values(other, "d").equals(d)]
    return sorted(grid, key=board.share)


def oracle_choices(board: Scoreboard, rsm: Setting) -> list[Setting]:
    """What the oracle picks from: `rsm`, its other fixed sizes, and the tuned d, all at one L.

    Tuning may choose sizes that the sweep lacks. Without the tuned d, it could beat the oracle.
    """
    pair = at_equal_size(board, rsm, rsm._replace(ratio=TUNED)) if rsm.ratio != TUNED else None
    first, *tuned = pair or [rsm]
    other_sizes = [setting for setting in along_ratio(board, first) if setting != first]
    return [first, *other_sizes, *tuned]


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

    pairs_by_method = {}
    for method in BASELINES:
        same_learner = {} if method in FORESTS else {"learner": rsm.learner}
        rivals = board.matching(method=method, **same_learner)
        apart_from_size = dict.fromkeys(rival._replace(L=1) for rival in rivals)
        candidates = [
            pair
            for rival in sorted(apart_from_size, key=distance)
            for pair in _equal_sizes(board, rsm, rival)
        ]
        if pair := _first_well_covered(board, candidates):
            pairs_by_method[method] = pair
    return pairs_by_method


def named_headlines(board: Scoreboard) -> dict[str, Setting]:
    """Every method and learner's headline by name, at the largest L that most of them share."""
    models = dict.fromkeys((setting.method, setting.learner) for setting in board.settings)
    headlines = [along_ensemble_size(board, headline(board, *model)) for model in models]
    counts = Counter(size for by_size in headlines for size in by_size if size > 1)
    most_common = max(counts, key=lambda size: (counts[size], size), default=1)
    common_size = board.ensemble_size or most_common
    named = {}
    for by_size in headlines:
        setting = by_size[_nearest_size(list(by_size), common_size)]
        name, has_no_size = setting.name, setting.L == 1 and setting.may_lack_size
        if common_size != setting.L and not has_no_size:
            name += f", L = {setting.L}"
        if name in named:
            name += f" [{setting.method}]"
        named[name] = setting
    return named


def _nearest_size(sizes: list[int], wanted: int) -> int:
    """One member is no ensemble, so it stands in for a larger L only if nothing else can."""
    if wanted > 1:
        sizes = [size for size in sizes if size > 1] or sizes
    return min(sizes, key=lambda size: abs(size - wanted))


def unscored(board: Scoreboard) -> list[str]:
    """Methods without one complete result: they failed, were skipped, or lack the metric."""
    scored = {(setting.method, setting.learner) for setting in board.settings}
    tried = board.folds[["method", "learner"]].drop_duplicates().itertuples(index=False, name=None)
    return [model_title(*model) for model in tried if model not in scored]
