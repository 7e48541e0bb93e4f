"""Turn paired differences into sentences that claim no more than the tests allow."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from rsm_bench.analysis.scoreboard import Scoreboard
from rsm_bench.analysis.settings import Setting
from rsm_bench.analysis.stats import (
    MIN_DATASETS,
    NOT_ENOUGH,
    Comparison,
    Estimate,
    adjust,
    compare,
)


@dataclass(frozen=True)
class Finding:
    """A claim about one learner, the evidence in words, and the same evidence as numbers."""

    learner: str
    claim: str
    evidence: str
    verdict: str
    numbers: dict[str, float] = field(default_factory=dict)

    def __str__(self) -> str:
        return f"{self.claim}: {self.evidence}."


@dataclass(frozen=True)
class Answer:
    """A question's findings. `gaps` say what the sweep lacks for a full answer."""

    topic: str
    question: str
    findings: list[Finding]
    gaps: list[str]

    @property
    def by_learner(self) -> dict[str, list[Finding]]:
        grouped: dict[str, list[Finding]] = {}
        for finding in self.findings:
            grouped.setdefault(finding.learner, []).append(finding)
        return grouped


@dataclass(frozen=True)
class Contrast:
    """A difference waiting to be judged: by how much `first` leads `second` on each dataset."""

    learner: str
    first: str
    second: str
    gains: pd.Series
    unit: str
    verbs: tuple[str, str] = ("beats", "loses to")
    remark: str = ""
    within: Estimate | None = None  # the corrected t-test, when there is only one dataset


def contrast(
    board: Scoreboard, pair: tuple[Setting, Setting], first: str, second: str, remark: str = ""
) -> Contrast:
    gains = board.gains(*pair)
    within = board.fold_tests(*pair)[gains.index[0]] if len(gains) == 1 else None
    unit = board.metric.unit
    return Contrast(pair[0].learner, first, second, gains, unit, remark=remark, within=within)


def judge(board: Scoreboard, contrasts: list[Contrast]) -> list[Finding]:
    """Test the contrasts as one family."""
    contrasts = [c for c in contrasts if len(c.gains)]
    results = adjust([summarise(board, c.gains) for c in contrasts])
    return [_finding(board, *pair) for pair in zip(contrasts, results, strict=True)]


def summarise(board: Scoreboard, gains: pd.Series) -> Comparison:
    return compare(board.by_family(gains), board.alpha, board.rope)


def _finding(board: Scoreboard, contrast: Contrast, result: Comparison) -> Finding:
    first, second, (beats, loses) = contrast.first, contrast.second, contrast.verbs
    slightly = f", by too little to matter (under {board.rope:g})"
    claim = {
        "better": f"{first} {beats} {second}",
        "worse": f"{first} {loses} {second}",
        "slightly better": f"{first} {beats} {second}{slightly}",
        "slightly worse": f"{first} {loses} {second}{slightly}",
        "equivalent": f"{first} is practically equivalent to {second}",
        NOT_ENOUGH: f"not enough evidence to tell {first} from {second}",
    }[result.verdict]
    details = [contrast.remark] if contrast.remark else []
    if result.n > 1:
        details.insert(
            0, f"ahead on {result.wins}, level on {result.ties}, behind on {result.losses}"
        )
    if result.n >= MIN_DATASETS:
        details.insert(1, f"Holm {p_value(result.p_adjusted)}")
    numbers = effect_numbers(result, contrast.gains) | {
        "wins": result.wins,
        "ties": result.ties,
        "losses": result.losses,
        "p": result.test.p,
        "p (Holm)": result.p_adjusted,
        **{f"P({name})": value for name, value in result.posterior._asdict().items()},
    }
    evidence = effect(result, contrast.gains, contrast.unit, details, contrast.within)
    return Finding(contrast.learner, capitalised(claim), evidence, result.verdict, numbers)


def effect(
    result: Comparison,
    gains: pd.Series,
    unit: str,
    details: Iterable[str] = (),
    within: Estimate | None = None,
) -> str:
    """Such as "+2.10 points (95% interval +0.52 to +3.71; 15 datasets)"."""
    mean, spread = result.mean, []
    if result.n >= MIN_DATASETS:
        spread = [interval(result.low, result.high, result.alpha)]
    elif result.n > 1:
        spread = [f"range {signed(result.low)} to {signed(result.high)}"]
    elif within and np.isfinite(within.p):
        mean = within.value
        spread = [
            f"{interval(within.low, within.high, result.alpha)} over the folds",
            f"corrected t-test {p_value(within.p)}",
        ]
    parts = [*spread, sample_size(len(gains), result.n), *details]
    return f"{signed(mean)} {unit} ({'; '.join(parts)})"


def effect_numbers(result: Comparison, gains: pd.Series) -> dict[str, float]:
    low, high = (result.low, result.high) if result.n >= MIN_DATASETS else (np.nan, np.nan)
    sizes = {"datasets": len(gains), "families": result.n}
    return {"effect": result.mean, "low": low, "high": high, **sizes}


def interval(low: float, high: float, alpha: float) -> str:
    return f"{100 * (1 - alpha):g}% interval {signed(low)} to {signed(high)}"


def signed(value: float) -> str:
    return f"{value:+z.2f}".replace("-", "−")


def p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def sample_size(datasets: int, families: int) -> str:
    related = f" in {counted(families, 'family', 'families')}" if families < datasets else ""
    return counted(datasets, "dataset") + related


def listed(names: Iterable[str], limit: int = 5) -> str:
    names = list(names)
    rest = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + rest


def capitalised(text: str) -> str:
    """Start a sentence, but never turn the subspace size d into the feature count D."""
    return text if text.startswith("d ") else text[:1].upper() + text[1:]
