"""One verdict for each pair of settings, wherever the pair is shown.

A pair is judged once, on all the datasets that both have, in the first family of tests that holds
it: a question of the report, then the other pairs of the ranking, then a study's further claims.
"""

from collections.abc import Iterable
from functools import cached_property, lru_cache
from itertools import combinations

from rsm_bench.analysis import lineup
from rsm_bench.analysis.lineup import Pair
from rsm_bench.analysis.questions.answering import answers
from rsm_bench.analysis.questions.findings import summarise
from rsm_bench.analysis.scoreboard import Scoreboard
from rsm_bench.analysis.statistics.paired import Comparison, adjust


class Verdicts:
    """A board's answers, and the verdict of any pair of its settings."""

    def __init__(self, board: Scoreboard) -> None:
        self._board, self.answers = board, answers(board)

    @cached_property
    def _of_report(self) -> dict[Pair, Comparison]:
        findings = [finding for answer in self.answers for finding in answer.findings]
        asked = {
            finding.pair: finding.comparison
            for finding in findings
            if finding.pair and finding.comparison
        }
        return self._extended(asked, combinations(lineup.named_headlines(self._board).values(), 2))

    def of(self, pairs: Iterable[Pair]) -> dict[Pair, Comparison]:
        """The first of each pair against the second. Pairs that share no dataset are left out."""
        pairs = list(pairs)
        judged = self._extended(self._of_report, pairs)
        return {pair: judged[pair] for pair in pairs if pair in judged}

    def _extended(
        self, known: dict[Pair, Comparison], pairs: Iterable[Pair]
    ) -> dict[Pair, Comparison]:
        """`known` and, judged as one further family, the new `pairs`; each in both orders."""
        gains = {}
        for first, second in pairs:
            both_orders = [(first, second), (second, first)]
            if not any(pair in known or pair in gains for pair in both_orders):
                gains[first, second] = self._board.gains(first, second)
        new = {
            pair: summarise(self._board, values) for pair, values in gains.items() if len(values)
        }
        judged = known | dict(zip(new, adjust(list(new.values())), strict=True))
        mirrored = {
            (second, first): result.reversed() for (first, second), result in judged.items()
        }
        return mirrored | judged


verdicts_of = lru_cache(maxsize=3)(Verdicts)  # one for each task of a study
