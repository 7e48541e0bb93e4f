"""The reference study: `python experiments/compare_ensembles.py size=full data_dir=FOLDER`."""

import sys

from rsm_bench.analysis.reproduction.checks import Reproduction
from rsm_bench.analysis.reproduction.textbook import general_claims
from rsm_bench.cli import main
from rsm_bench.results import Results

OUTSIDE_CC18 = (
    "sonar, ionosphere, shuttle, waveform-5000, colon, leukemia-allaml, prostate-ge, arcene, "
    "orl-faces and warpar10p"
)


def analyse(results: Results) -> Reproduction:
    return Reproduction(
        title="The reference study",
        source="RSM against single models, bagging and random forests, on real data.",
        evidence="The claims are those of the textbooks. No published figure is matched.",
        protocol="Stratified ten-fold cross-validation; 100 members with soft votes (SVMs vote "
        "hard); d = D/2 unless stated. Gains are in points of accuracy.",
        departures=[
            f"The sets are those of OpenML-CC18, except {OUTSIDE_CC18}. The folds are ours, so the "
            "scores are not CC18's official ones; experiment=cc18 gives those.",
            "satimage is Statlog's original, and letter is in UCI's order. mfeat-fourier, "
            "mfeat-pixel, segment, vowel and madelon are other copies or versions than CC18's.",
            "Drawing with replacement, and matched, is run at the ratios 0.1 to 0.75 and L up to "
            "100; matched trees, which cannot differ, at D/2 only. Tuned d is run at L = 100.",
            "logistic and svm have d = D/2 only, on ten sets of at most 1,100 rows.",
        ],
        sections=general_claims(results),
    )


if __name__ == "__main__":
    sys.exit(main(["run", "experiment=reference", *sys.argv[1:]]))
