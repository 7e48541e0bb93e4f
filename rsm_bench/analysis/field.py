"""The methods of a ranking, on the datasets that all of them finished."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from rsm_bench.analysis.lineup import entrants
from rsm_bench.analysis.questions.verdicts import verdicts_of
from rsm_bench.analysis.scoreboard import Scoreboard
from rsm_bench.analysis.settings import Setting
from rsm_bench.analysis.statistics.paired import Comparison
from rsm_bench.analysis.statistics.ranks import Ranking, mean_ranks, rank
from rsm_bench.errors import UserError

_WIDE = 0.75  # a ranking on fewer of the datasets than this is followed by one on more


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
    def comparisons(self) -> dict[tuple[str, str], Comparison]:
        """Every pair by name, the better ranked first, with the verdict that it has everywhere."""
        ranks = mean_ranks(self.board.by_family(self.points)).sort_values(kind="stable")
        pairs = {
            (a, b): (self.settings[a], self.settings[b]) for a, b in combinations(ranks.index, 2)
        }
        judged = verdicts_of(self.board).of(pairs.values())
        return {names: judged[pair] for names, pair in pairs.items()}

    @cached_property
    def ranking(self) -> Ranking:
        """Pairs differ as their verdicts say, unless Nemenyi's test was asked for."""
        ranking = rank(self.board.by_family(self.points), self.board.posthoc, self.board.alpha)
        if self.board.posthoc == "nemenyi":
            return ranking
        p, differs = ranking.p * np.nan, ranking.differs & False
        for (first, second), result in self.comparisons.items():
            p.loc[first, second] = p.loc[second, first] = result.p_adjusted
            differs.loc[first, second] = differs.loc[second, first] = result.differs
        return replace(ranking, p=p, differs=differs)

    def seconds(self, name: str) -> float:
        """The median over datasets of a fold's own time: fitting, applying and any search."""
        seconds = self.board.values(self.settings[name], "own_seconds")
        return float(seconds.reindex(self.points.index).median())


def field_of(
    board: Scoreboard, settings: dict[str, Setting] | None = None, share: float = 0
) -> Field:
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


def fields_of(board: Scoreboard) -> list[Field]:
    """Everyone on the shared datasets; if those are few, also the widely run methods alone."""
    settings = entrants(board)
    everyone, wide = field_of(board, settings), field_of(board, settings, _WIDE)
    worthwhile = len(wide.settings) > 1 and len(wide.points) > len(everyone.points)
    return [everyone, wide] if worthwhile else [everyone]
