"""The command line answers to Hydra's spellings."""

import os
import re
import select
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest
import yaml

from rsm_bench.cli import main
from rsm_bench.commands.suggestions import suggestions
from rsm_bench.data.names import BUNDLED
from rsm_bench.files import PACKAGE
from rsm_bench.sweep.config.hydra_adapter import configs

pytestmark = pytest.mark.usefixtures("here")


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def config_of(line):
    [config] = configs(line.split())
    return config


@pytest.fixture
def printed(capsys):
    def printed(line, *words, code=0):
        assert main([*line.split(), *words]) == code, capsys.readouterr()
        return "".join(capsys.readouterr())

    return printed


@pytest.fixture
def shown(printed):
    return lambda line, *words: yaml.safe_load(printed(f"run --cfg job {line}", *words))


def test_only_the_adapter_imports_hydra_or_omegaconf():
    statement = re.compile(r"^\s*(from|import) (hydra|omegaconf)\b", re.M)
    importers = [
        path for path in PACKAGE.rglob("*.py") if statement.search(path.read_text("utf-8"))
    ]
    assert {path.parent for path in importers} == {PACKAGE / "sweep/config/hydra_adapter"}


@pytest.mark.parametrize("line", ["--version", "run --version", "--version run"])
def test_version(line, printed):
    assert printed(line).startswith(f"rsm-bench {metadata.version('rsm-bench')} ")


@pytest.mark.parametrize("resolve", ["", "--resolve"])
@pytest.mark.parametrize(
    "line",
    [
        "data=wine method=forest",
        "data=wine d=3,5 executor=dask ~L ~out name=mine",
        "experiment=skurichina2002 method=single ~analysis",
    ],
)
def test_the_printed_config_runs_as_an_experiment(line, resolve, printed, here):
    text = printed(f"run {line} -c job {resolve}")
    assert not list(here.iterdir())
    write("study.yaml", text)
    write("conf/experiment/study.yaml", text)
    for again in "experiment=study.yaml", "experiment=study", "config_name=study":
        assert config_of(again).model_dump() == config_of(line).model_dump()
    printed("run experiment=study.yaml --dry-run")


def test_package_and_resolve(shown, printed):
    assert shown("name=a -p out") == "results/runs/${name}"
    assert shown("name=a -p out --resolve") == "results/runs/a"
    assert shown("experiment=textbook size=full --package cv.folds --resolve") == 10
    assert printed("run -c job -p cv") == "# @package cv\nfolds: 5\nrepeats: 1\n"
    assert shown("-p tracking.experiment") == "rsm-bench"


def test_each_study_of_a_multirun_is_printed(printed):
    documents = yaml.safe_load_all(printed("run -m seed=1,2 out=o -c job"))
    assert [(each["seed"], each["out"]) for each in documents] == [(1, "o/seed=1"), (2, "o/seed=2")]


@pytest.mark.parametrize("flags", ["", "--resolve", "-p tracking", "-p tracking.uri --resolve"])
@pytest.mark.parametrize(
    "uri",
    [
        "http://me:hunter2@127.0.0.1:1",
        "postgresql://me:hunter2/x@127.0.0.1:1/db",
        "postgresql://127.0.0.1:1/db?password=hunter2",
        "${oc.env:STORE,'http://me:hunter2@127.0.0.1:1'}",
    ],
)
def test_no_password_is_printed(uri, flags, printed):
    text = printed(f"run -c job {flags} tracking.uri={uri}")
    assert "127.0.0.1:1" in text and "hunter2" not in text


def test_config_dirs_add_up_and_come_before_the_package(shown, printed):
    odd = "Jo's conf (1), old"
    write(f"{odd}/experiment/cc18.yaml", "# @package _global_\nseed: 7\n")
    write("more/executor/big.yaml", "kind: dask\n")
    write("third/learner/qda.yaml", "_target_: sklearn.naive_bayes.GaussianNB\n")
    config = shown("+experiment=cc18 executor=big conf_dir=third --config-dir more -cd", odd)
    assert (config["seed"], config["executor"]) == (7, {"kind": "dask"})
    assert config["conf_dir"] == ["third", "more", odd]
    assert "qda" in printed("list conf_dir=more,third")
    printed("run -cd third learner=qda data=wine --dry-run")


def test_a_main_config_builds_on_the_default_or_replaces_it(shown, printed):
    write("conf/built.yaml", "defaults: [config, {override experiment: cc18}, _self_]\nseed: 3\n")
    write("elsewhere/config.yaml", "name: bare\ndata: wine\n")
    built = shown("-cn built")
    assert (built["seed"], built["name"], built["L"]) == (3, "cc18", [10, 25, 50, 100])
    assert shown("-cn built.yaml ~experiment")["name"] == "default"
    bare = shown("-cp elsewhere executor=dask --resolve")
    assert (bare["L"], bare["out"], bare["executor"]["kind"]) == (
        [100],
        "results/runs/bare",
        "dask",
    )
    write("conf/idle.yaml", "data: wine\nmethod: forest\nratio: 0.3\n")
    assert "ratio would be ignored" in printed("run -cn idle --dry-run", code=2)


def test_adding_and_deleting_keys():
    assert config_of("+timeout=5 ++seed=2 +out=a(1)") == config_of("timeout=5 seed=2 out=a(1)")
    config = config_of("experiment=ho1998 ~also ~cv.repeats=2 ~params params.tree.max_depth=2")
    assert (config.also, config.cv.repeats, config.cv.standard) == ([], 1, True)
    assert config.params == {"tree": {"max_depth": 2}}
    assert config_of("~ratio d=3 ~executor=local ~method.0").method == [
        "bagging",
        "forest",
        "single",
    ]


def test_glob_chooses_among_a_groups_names():
    write("mine/learner/my_tree.yaml", "_target_: sklearn.tree.DecisionTreeClassifier\n")
    config = config_of("learner=glob(*tree,exclude=extra*) method=glob([rsm,w*]) conf_dir=mine")
    assert config.learner == ["my_tree", "tree"]
    assert config.method == ["rsm", "weighted_features", "weighted_votes"]
    assert [entry.source for entry in config_of("data=glob(*)").data] == list(BUNDLED)
    assert [each.name for each in configs(["experiment=glob(t*)"])] == ["textbook", "tian2021"]
    kinds = [each.executor.kind for each in configs(["executor=glob(*,exclude=slurm)"])]
    assert kinds == ["dask", "local"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("hydra/launcher=basic", "n_jobs=1"),
        ("-m hydra/launcher=joblib", "n_jobs=N"),
        ("hydra/launcher=submitit_local", "n_jobs=N"),
        ("hydra/launcher=submitit_slurm", "executor=slurm"),
        ("hydra/launcher=ray", "executor=dask"),
        ("hydra/launcher=rq", "executor=dask"),
        ("+hydra.launcher.partition=gpu", "executor.slurm.queue"),
        ("hydra.launcher.gres=x", "executor=slurm"),
        ("hydra.run.dir=outputs/${now:%Y}", "out=DIR"),
        ("hydra/sweeper=optuna", "ratio=tuned"),
        ("hydra.verbose=true", "Leave it out"),
        ("experiment=launched", "executor=slurm"),
        ("-cn moved", "out=DIR"),
        ("-cn config", "includes its own file"),
        ("-cn movde", "Did you mean 'moved'"),
        ("-cp conf -cn absent", "There is no config conf/absent"),
        ("-cd absent", "not a folder"),
        ("~timeout", "does not set it"),
        ("~experiment", "does not set it"),
        ("~seed=1", "its value is 0"),
        ("~executor=dask", "its value is local"),
        ("~seed=0,1", "Cannot read"),
        ("seed=range(1,1)", "range is empty"),
        ("executor@cv=dask", "cannot be moved"),
        ("ratio=glob(*)", "glob chooses among"),
        ("data=glob(*.csv)", "data=FOLDER"),
        ("learner=glob(*,exclude=smv)", "'smv' matches none"),
        ("learner=glob(*,exclude=*)", "excludes all"),
        ("learner=glob(*,exlude=svm)", "Cannot read"),
        ("--cfg hydra", "--cfg job"),
        ("--info", "--cfg job"),
        ("--resolve", "Add --cfg job"),
        ("-c job --dry-run", "either"),
        ("-c job ratoi=1", "Did you mean 'ratio'"),
        ("-c job -p cv.fold", "Did you mean 'folds'"),
        ("-c job -p seed.x", "too deep"),
        ("-sc install=tcsh", "bash, zsh, fish"),
        ("-sc bash", "install=SHELL"),
    ],
)
def test_a_refusal_names_the_way_out(line, message, printed):
    write("conf/experiment/launched.yaml", "defaults: [{override /hydra/launcher: submitit_slurm}]")
    write("conf/moved.yaml", "hydra: {run: {dir: x}}")
    write("conf/config.yaml", "defaults: [config]")
    assert message in printed(f"run {line}", code=2)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("r", "report run"),
        ("run --d", "--dry-run"),
        ("run -c ", "job"),
        ("run -cd mine -cn s", "small"),
        ("run c", "combiners= conf_dir= cv."),
        ("run ~cv.fo", "~cv.folds"),
        ("run +experiment=ho", "+experiment=ho1998"),
        ("run data=[wine,so", "data=[wine,sonar data=[wine,soybean"),
        ("run data=mine/t", "data=mine/table.csv"),
        ("run --config-dir=mine learner=q", "learner=qda"),
        ("run learner=q", ""),
        ("run size=", "size=full size=quick"),
        ("run out=m", "out=mine/"),
        ("verify code=k", "code=kept"),
        ("report m", "metric= mine/"),
    ],
)
def test_suggestions(line, expected):
    for name in "learner/qda.yaml", "small.yaml", "table.csv":
        write(f"mine/{name}", "")
    *earlier, word = line.split(" ")
    assert suggestions(earlier, word) == expected.split()


def test_completion_and_help_load_no_slow_library():
    suggestions(["run"], "")  # the first call fills the cache
    program = [sys.executable, "-X", "importtime", "-m", "rsm_bench"]
    for words, expected in (["-sc", "query=fish"], "metric=mcc"), (["run", "--help"], "--cfg"):
        environment = os.environ | {"COMP_LINE": "rsm-bench run metric=mc"}
        done = subprocess.run([*program, *words], env=environment, capture_output=True, text=True)
        assert expected in done.stdout
        assert not {"sklearn", "numpy", "pydantic", "hydra", "omegaconf"} & set(done.stderr.split())


SHELLS = {
    "bash": (["--norc", "-i"], 'eval "$(rsm-bench -sc install=bash)"'),
    "zsh": (["-f", "-i"], 'eval "$(rsm-bench run -sc install=zsh)"'),
}
TYPED = {
    "ru\t--dr\t": "run|--dry-run|",
    "run lear\t=q\tcv.fo\t3": "run|learner=qda|cv.folds=3|",
    "run learner=\x02\x02\x02\x02\x02\x02\x02\x02\x02 see\t1\x05knn": "run|seed=1|learner=knn|",
    "run data=[wine,son\t": "run|data=[wine,sonar|",
    "run 'data=[wine,son\t": "run|data=[wine,sonar|",
    "run data=my\tt\t": "run|data=my data/table.csv|",
}


@pytest.mark.skipif(sys.platform == "win32", reason="needs a terminal")
@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_in_a_real_shell(shell, here):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    write("conf/learner/qda.yaml", "")
    write("my data/table.csv", "")
    write(
        "bin/rsm-bench",
        f'#!/bin/sh\ncase "$*" in *-sc*) exec "{sys.executable}" -m rsm_bench "$@";; esac\n'
        "printf 'got:'; printf '%s|' \"$@\"; echo\n",
    )
    Path("bin/rsm-bench").chmod(0o755)
    options, install = SHELLS[shell]
    ours, theirs = os.openpty()
    environment = os.environ | {"PATH": f"{here / 'bin'}:{os.environ['PATH']}", "HOME": str(here)}
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
    process = subprocess.Popen(
        [shell, *options], env=environment, start_new_session=True, **streams
    )
    try:
        os.write(ours, f"set -o emacs; {install}\n".encode())
        for typed, expected in TYPED.items():
            if shell == "zsh" and " data=[" in typed:  # there, brackets need quotes
                continue
            os.write(ours, f"rsm-bench {typed}\n".encode())
            screen = ""
            while not (found := re.search(r"got:(.*)\r\n", screen)):
                assert select.select([ours], [], [], 60)[0], screen
                screen += os.read(ours, 4096).decode(errors="replace")
            assert found[1] == expected
    finally:
        process.kill()
        process.wait()
        os.close(ours)
        os.close(theirs)
