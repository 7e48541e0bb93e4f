"""The committed studies: they open, verify, and say what their scripts make of their scores."""

from pathlib import Path

import pytest
from commands import call, write_learner

from rsm_bench.analysis.reproduction.checks import write_reproduction
from rsm_bench.results import read_results
from rsm_bench.sweep.config.hydra_adapter import configs
from rsm_bench.sweep.planning.grid import Expander

ROOT = Path(__file__).parents[1]
PUBLISHED = sorted(path.parent for path in ROOT.glob("results/*/manifest.json"))


@pytest.mark.parametrize("size", ["quick", "full"])
@pytest.mark.parametrize("name", sorted(path.stem for path in ROOT.glob("conf/experiment/*.yaml")))
def test_every_experiment_composes_and_builds_its_estimators(name, size):
    [config] = configs([f"experiment={name}", f"size={size}"])
    assert config.name == name
    assert config.metric != "auto" or name == "cc18"
    assert Expander(config).definitions.used["method"]


@pytest.mark.parametrize("folder", PUBLISHED, ids=lambda folder: folder.name)
def test_a_published_page_is_what_its_scores_give(folder, tmp_path):
    results = read_results(folder)
    assert results.manifest["complete"]
    assert not results.manifest["problems"]
    assert "/" not in results.manifest["command"]
    if write_reproduction(results, tmp_path):
        page = (tmp_path / "reproduction.md").read_text(encoding="utf-8")
        assert page in (folder / "README.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["skurichina2002"])  # the others await a run with today's trees
def test_published_scores_are_what_the_code_gives(name, here):
    assert " 0 differences" in call(f"verify {ROOT}/results/{name} --sample 20")


def test_a_study_runs_to_its_page(here):
    assert "holds" in call("run experiment=skurichina2002 tracking.enabled=false")
    assert "quick size" in Path("results/runs/skurichina2002/reproduction.html").read_text()


def test_a_new_learner_is_ranked_against_the_reference_without_recomputing_it(here):
    write_learner("stump", "pass")
    line = "run experiment=challenger learner=stump data=[sonar,wine] L=10 report=false"
    output = call(f"{line} against={ROOT}/results/reference tracking.enabled=false")
    assert "40 to compute" in output  # two methods, two datasets, ten folds
    assert "RSM (stump)" in output
    assert "Random forest" in output
    assert "for want of the same data and folds: arcene" in output
