"""`rsm_bench.run` and `estimator_of`, and users' own parts in a sweep."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import CASES, QUIET, assert_same_scores, call, scores
from sklearn.datasets import load_diabetes, load_iris, load_wine
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA
from sklearn.ensemble import AdaBoostClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import GroupKFold, KFold, RepeatedKFold, ShuffleSplit, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import rsm_bench
from rsm_bench import RandomSubspaceClassifier as RSM
from rsm_bench import analysis, estimator_of, run
from rsm_bench.errors import UserError
from rsm_bench.results import ROW_KEY, TIMES

pytestmark = pytest.mark.usefixtures("here")
X, Y = load_wine(return_X_y=True)
SMALL = {"ratio": "half", "L": 5, "cv": {"folds": 2}, "n_jobs": 1}
UNLOGGED = {"report": False, "tracking": {"enabled": False}}
PARTS = """
import numpy as np

class Window:
    def __init__(self, step=1):
        self.step = step
    def fit(self, X, y):
        self.width = X.shape[1]
    def sample(self, d, rng):
        return (rng.integers(self.width) + self.step * np.arange(d)) % self.width

def first(X, y, d, rng, skip=0):
    return skip + np.arange(d)

def squares(outputs):
    return (outputs**2).mean(axis=0)
"""


def tidy(study):
    return study.scores.drop(columns=TIMES).sort_values(ROW_KEY, ignore_index=True)


def test_python_gives_the_commands_scores_and_writes_nothing(here):
    table = load_wine(as_frame=True).frame.assign(colour=np.resize([*"rgb"], 178))
    table.loc[::7, "ash"] = np.nan
    keys = {"learner": ("tree", "knn"), "ratio": np.array([0.25, 0.5]), "L": range(2, 7, 4)}
    frame = run(data={"mine": table}, target="target", cv={"folds": 2}, **keys)
    arrays = run(data={"mine": (table.drop(columns="target"), Y)}, cv={"folds": 2}, **keys)
    assert not list(here.iterdir())
    table.to_csv("mine.csv", index=False)
    call(f"run data=mine.csv target=target learner=tree,knn ratio=0.25,0.5 L=2,6 {QUIET} out=a")
    pd.testing.assert_frame_equal(tidy(frame), scores("a"))
    pd.testing.assert_frame_equal(tidy(arrays), scores("a"))
    assert "Random forest" in repr(frame)


@pytest.mark.parametrize(
    "cv", [KFold(3, shuffle=True, random_state=1), ShuffleSplit(3, random_state=1)]
)
def test_estimators_splitters_and_functions_score_as_in_scikit_learn(cv):
    def macro(y_true, y_pred):
        return f1_score(y_true, y_pred, average="macro")

    model = make_pipeline(StandardScaler(), PCA(2), LogisticRegression())
    found = run(data=(X, Y), method={"forest": model}, cv=cv, metrics=[macro, "mcc"]).scores
    np.testing.assert_allclose(found["accuracy"], cross_val_score(model, X, Y, cv=cv))
    np.testing.assert_allclose(
        found["macro"], cross_val_score(model, X, Y, cv=cv, scoring="f1_macro")
    )
    assert found["repeat"].nunique() == (3 if isinstance(cv, ShuffleSplit) else 1)


def test_groups_are_kept_whole_by_default_and_by_a_splitter():
    table = pd.read_csv(CASES / "subjects_text.csv")
    data = table.iloc[:, :12], table["label"], table["subject"]
    keys = {"method": "single", "learner": "knn"}
    assert run(data=data, **keys).scores["accuracy"].mean() < 0.6
    assert run(data=data, cv=GroupKFold(3), **keys).scores["accuracy"].mean() < 0.6
    with pytest.raises(UserError, match="on both sides"):
        run(data=data, cv=KFold(3, shuffle=True), **keys)
    with pytest.raises(UserError, match="groups=subject"):
        run(data=table, **keys)


def test_a_template_is_swept_as_rsm_is():
    methods = {"ours": RSM(), "rsm": "rsm", "lda": RSM(LDA(), voting="hard")}
    found = tidy(run(data="wine", method=methods, replace=[False, True], **SMALL))
    ours, rsm = (found[found["method"] == name]["accuracy"].tolist() for name in ("ours", "rsm"))
    assert ours == rsm
    assert {*map(tuple, found.query("method == 'lda'")[["engine", "voting"]].values)} == {
        ("lda", "hard")
    }
    swept = run(
        data="wine", method={"lda": RSM(LDA())}, learner={"k3": KNeighborsClassifier(3)}, **SMALL
    )
    assert set(swept.scores["engine"]) == {"knn"}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"method": {"ours": RSM(max_features=3)}}, "Give ratio= instead"),
        ({"method": {"ours": RSM(scoring="mcc")}}, "give metric="),
        ({"method": {"ours": RSM(sampler=len)}}, "not a sampler"),
        ({"method": {"ours": AdaBoostClassifier}}, "instance"),
        ({"learner": [LDA(), LDA("lsqr")]}, "Two values of learner"),
        ({"voting": {"soft": lambda outputs: outputs[0]}}, "name is taken"),
        ({"voting": "sotf"}, "Did you mean 'soft'"),
        ({"data": (X, Y[1:])}, "one value for each of the 178 rows"),
        ({"data": X}, r"Give \(X, y\)"),
        ({"data": (X[:, 0], Y)}, "must be a table"),
        ({"ratios": [0.5]}, "Did you mean 'ratio'"),
        ({"report": True}, "Give out="),
        ({"cv": GroupKFold()}, "GroupKFold cannot split wine"),
    ],
)
def test_bad_keywords_get_a_clear_error(keys, message):
    with pytest.raises(UserError, match=message):
        run(**{"data": "wine"} | keys)


def test_a_part_is_known_by_its_source_and_parameters(capsys):
    def stored(sampler):
        run(data="wine", method={"ours": sampler}, out="a", **SMALL, **UNLOGGED)
        return capsys.readouterr().out.split(" stored")[0].split()[-1]

    def starting_at(start):
        return lambda X, y, d, rng: start + np.arange(d)

    assert [stored(starting_at(start)) for start in (0, 0, 1)] == ["0", "2", "0"]
    assert stored(lambda X, y, d, rng: np.arange(d)) == "0"
    assert stored(lambda X, y, d, rng: np.arange(d) + 1) == "0"
    assert [stored(rsm_bench.ClusterSampler(n)) for n in (2, 2, 3)] == ["0", "2", "0"]
    assert "0x" not in Path("a/config.yaml").read_text()


def test_parts_from_yaml_and_from_python_agree_verify_and_follow_edits(monkeypatch):
    Path("my_parts.py").write_text(PARTS)
    Path("conf/method").mkdir(parents=True)
    Path("conf/method/ours.yaml").write_text("sampler: {_target_: my_parts.Window, step: 2}\n")
    Path("conf/method/fixed.yaml").write_text(
        "sampler: {_target_: my_parts.first, skip: 1}\nvoting: {_target_: my_parts.squares}\n"
    )
    line = f"run data=wine method=ours,fixed ratio=0.25,half L=2,6 voting=soft,stacking {QUIET}"
    call(f"{line} out=yaml")
    found = scores("yaml")
    assert set(found["engine"]) == {"tree"} and found["kappa"].notna().all()
    assert set(found["voting"]) == {"soft", "stacking", "own"}
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.delitem(sys.modules, "my_parts", raising=False)
    from functools import partial

    import my_parts

    methods = {
        "ours": RSM(sampler=my_parts.Window(2)),
        "fixed": RSM(sampler=partial(my_parts.first, skip=1), voting=my_parts.squares),
    }
    keys = {
        "ratio": [0.25, "half"],
        "L": [2, 6],
        "voting": ["soft", "stacking"],
        "cv": {"folds": 2},
    }
    run(data="wine", method=methods, out="python", **keys, **UNLOGGED)
    assert_same_scores("yaml", "python")
    assert " 0 differences" in call("verify python")
    assert " 0 to compute" in call(f"{line} out=yaml")
    Path("my_parts.py").write_text(PARTS.replace("skip + ", "1 + skip + "))
    assert " 0 stored" in call(f"{line} out=yaml")


def test_every_l_of_a_fitted_combiner_is_what_it_is_alone():
    keys = {
        "data": "sonar",
        "method": "balanced",
        "voting": "stacking",
        "ratio": 0.1,
        "cv": {"folds": 2},
    }
    together, alone = (tidy(run(L=L, **keys)).query("L == 4") for L in ([4, 9], 4))
    pd.testing.assert_frame_equal(together.reset_index(drop=True), alone)


def test_parameters_of_parts_are_swept_and_tuned_and_may_be_objects():
    line = "run data=wine method=clustered,single learner=ada ratio=half L=3 out=a"
    line += " learners.ada={_target_:sklearn.ensemble.AdaBoostClassifier,n_estimators:2}"
    line += " params.clustered.n_clusters={tuned:[2,5]}"
    stump = "{_target_:sklearn.tree.DecisionTreeClassifier,max_depth:%d}"
    call(f"{line} params.ada.estimator=[{stump % 1},{stump % 3}] {QUIET}")
    found = scores("a").set_index("method")
    assert found.loc["clustered", "chosen"].str.fullmatch("sampler__n_clusters=[25]").all()
    means = found.loc["single"].groupby("learner")["accuracy"].mean()
    assert means.index[1] == "ada(estimator=DecisionTreeClassifier(max_depth=3))"
    assert means.iloc[0] != means.iloc[1]


def test_rotations_and_projections_find_an_oblique_boundary():
    random = np.random.default_rng(0)
    table = random.normal(size=(300, 1)) + 0.1 * random.normal(size=(300, 4))
    labels = table[:, :2].sum(axis=1) > table[:, 2:].sum(axis=1)
    methods = ["rotation_forest", "random_projection", "rsm"]
    found = run(data=(table * [1, 10, 100, 1e3], labels), method=methods, d=3, L=15).scores
    means = found.groupby("method")["accuracy"].mean()
    assert means["rotation_forest"] > means["rsm"] + 0.08
    assert set(found.query("method == 'random_projection'")["d"]) == {3}


SCRIPT = """
import multiprocessing, numpy as np, rsm_bench
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.datasets import load_wine
print("started", flush=True)
HistGradientBoostingClassifier(max_iter=2).fit(*load_wine(return_X_y=True))  # starts OpenMP
{parts}
def hits(y_true, y_pred):
    return np.mean(y_true == y_pred)
study = rsm_bench.run(
    data={{"mine": load_wine(return_X_y=True)}}, ratio="half", L=5, n_jobs=2, metrics=[hits],
    method={{"ours": rsm_bench.RandomSubspaceClassifier(sampler=Window()), "boosting": "boosting"}},
    voting=[squares], {extra}
)
assert (study.scores["status"] == "ok").all() and study.scores["hits"].min() > 0.7
"""


@pytest.mark.parametrize("extra", ["", "executor='dask'"])
def test_a_script_needs_no_main_guard(extra):
    Path("script.py").write_text(SCRIPT.format(parts=PARTS, extra=extra))
    done = subprocess.run(
        [sys.executable, "script.py"], capture_output=True, text=True, timeout=200
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("started") == 1


def test_a_notebook_runs_its_own_parts_on_workers():
    nbformat, nbclient = pytest.importorskip("nbformat"), pytest.importorskip("nbclient")
    cells = [
        SCRIPT.format(parts=PARTS, extra=""),
        "study",
        "rsm_bench.estimator_of(study, method='ours').sampler.step",
    ]
    notebook = nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, cells)])
    nbclient.NotebookClient(notebook, timeout=200).execute()
    assert "10/10 units" in "".join(output.get("text", "") for output in notebook.cells[0].outputs)
    assert "<table" in notebook.cells[1].outputs[0]["data"]["text/html"]
    assert notebook.cells[2].outputs[0]["data"]["text/plain"] == "1"


def test_the_model_of_each_row_scores_what_the_row_says():
    table = load_iris(as_frame=True).data.assign(colour=np.resize([*"rgb"], 150))[50:]
    labels, rows = load_iris().target[50:], np.arange(100)
    methods = ["rsm", "bagging", "forest", "single", "boosting", "rase", "weighted_votes"]
    methods += ["clustered", "rotation_forest", "random_projection"]

    class OneSplit:
        def split(self, X, y, groups):
            yield rows[rows % 3 > 0], rows[::3]

    study = run(
        data=(table, labels), method=methods, learner="knn", ratio=0.4, L=4, cv=OneSplit(),
        voting=["soft", "stacking"], params={"rase": {"candidates": 5}},
    )  # fmt: skip
    seed = int(np.random.SeedSequence([0, 0, 0]).generate_state(1)[0])
    finished = study.scores.query("status == 'ok'")
    assert set(finished["method"]) == set(methods)
    for row in finished.itertuples():
        model = estimator_of(study, row)
        model.set_params(
            **{key: seed for key in model.get_params(deep=False) if key == "random_state"}
        )
        model.fit(table[rows % 3 > 0], labels[rows % 3 > 0])
        assert model.score(table[::3], labels[::3]) == pytest.approx(row.accuracy), row.method


def test_a_model_comes_from_a_folder_with_its_tuning_and_preprocessing():
    data = load_diabetes(return_X_y=True)
    params = {"svm": {"C": {"tuned": [1e-6, 1]}}}
    keys = {
        "learner": "svm",
        "params": params,
        "preprocess": PCA(6),
        "ratio": [0.25, "half"],
        "L": [2, 3],
    }
    run(
        data={"diabetes": data},
        method=["rsm", "single"],
        cv={"folds": 2},
        out="a",
        **keys,
        **UNLOGGED,
    )
    for source, method in ("a", "rsm"), (analysis.load("a"), "single"):
        model = estimator_of(source, method=method).fit(*data)
        assert list(model.best_params_.values()) == [1] and model.best_estimator_.score(*data) > 0.2
    ensemble = estimator_of("a", method="rsm").estimator[-1].regressor
    assert (ensemble.n_estimators, ensemble.max_features, ensemble.scale) == (3, "half", True)
    with pytest.raises(UserError, match="Give method= as one of: rsm, single"):
        estimator_of("a")
    with pytest.raises(UserError, match="Unknown ratio"):
        estimator_of("a", ratio=0.3)


def test_a_list_of_subspaces_caps_l():
    ours = RSM(n_estimators=3, sampler=[np.array([0, 1]), (2, 3), {4, 5}])
    found = run(data="wine", method={"ours": ours}, L=[2, 10, 50], cv=2).scores
    assert (found["L"].tolist(), set(found["status"])) == ([2, 3] * 2, {"ok"})
    assert found["coverage"].max() == 6 / 13


@pytest.mark.parametrize(
    "cv", [RepeatedKFold(n_splits=2, n_repeats=2), [(np.arange(0, 178, 2), np.arange(1, 178, 2))]]
)
def test_a_study_with_a_splitter_verifies_and_gives_its_models(cv):
    methods = {"rsm": "rsm", "ours": lambda X, y, d, rng: np.arange(d)}
    run(data="wine", method="rsm", ratio=0.5, L=2, cv=cv, out="a", **UNLOGGED)
    assert " 0 differences" in call("verify a")
    run(data="wine", method=methods, ratio=0.5, L=2, cv=cv, out="a", **UNLOGGED)
    assert estimator_of("a", method="rsm", ratio="half").max_features == 0.5
    with pytest.raises(UserError, match="a config cannot keep"):
        estimator_of("a", method="ours")
