"""Copy a finished study into `results/`: `python experiments/publish.py RUN_FOLDER results/NAME`.

The copy is small and names no path. Scores are rounded, and large tables become Parquet.
"""

import re
import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from rsm_bench import analysis
from rsm_bench.analysis.reproduction import write_reproduction
from rsm_bench.results import MEASURES, Results, read_results, write_description, write_results

MOST_CSV_ROWS = 2500
MOST_PRECISE_ROWS = 100_000  # these keep six decimals, and larger tables four
MAIN_FIGURES = (
    "critical-difference-wide",
    "critical-difference",
    "ratio-tree",
    "size-tree",
    "ratio-knn",
    "ratio-lda",
    "ratio-nb",
)


def rounded(results: Results) -> Results:
    decimals = 6 if len(results.scores) <= MOST_PRECISE_ROWS else 4
    command = re.sub(
        r" '?(out|report|n_jobs|tracking\.\w+|openml\.\w+)=\S+", "", results.manifest["command"]
    )
    manifest = {
        "command": re.sub(r"data_dir=[^\s']+", "data_dir=FOLDER", command),
        "decimals": decimals,
    }
    scores = results.scores.round(dict.fromkeys(MEASURES, decimals))
    return replace(results, scores=scores, manifest=results.manifest | manifest)


def publish(source: Path, target: Path) -> None:
    results, pages = rounded(read_results(source)), []
    if target.exists():
        read_results(target)  # only a published study is ever replaced
        shutil.rmtree(target)
    if len(results.scores) <= MOST_CSV_ROWS:
        write_results(results, target)
    else:
        write_description(results, target)
        results.scores.to_parquet(
            target / "scores.parquet", compression="zstd", compression_level=19
        )
    (target / "figures").mkdir()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        if results.manifest["name"] in ("default", "reference"):
            study = analysis.merge([results])
            analysis.write_report(study, scratch)
            shown = [stem for stem in MAIN_FIGURES if (scratch / f"figures/{stem}.png").exists()]
            pages += [analysis.markdown_summary(study), "## Figures\n"]
            pages += [f"![{stem}](figures/{stem}.png)\n" for stem in shown]
        if write_reproduction(results, scratch):
            pages.append((scratch / "reproduction.md").read_text(encoding="utf-8"))
        pages.append(f"Made by `{results.manifest['command']}`.\n")
        for figure in re.findall(r"\((figures/[\w-]+\.png)\)", "".join(pages)):
            shutil.copyfile(scratch / figure, target / figure)
    (target / "README.md").write_text("\n".join(pages), encoding="utf-8")


if __name__ == "__main__":
    publish(Path(sys.argv[1]), Path(sys.argv[2]))
