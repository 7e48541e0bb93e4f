"""Sweeps on sparse data."""

import numpy as np
import pytest
from commands import QUIET, call
from computing import computed
from scipy import sparse
from scipy.io import savemat
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.linear_model import SGDClassifier
from sklearn.model_selection import KFold, cross_val_score
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sparse_tables import WRITERS, huge_table, sparse_table

from rsm_bench import estimator_of, run

pytestmark = pytest.mark.usefixtures("here")
X, Y = sparse_table()
X[::11, 12] = np.nan
SMALL = {"ratio": "half", "L": 2, "n_jobs": 1}


def step(path, arguments=""):
    return f"preprocess={{_target_:{path}{arguments}}}"


@pytest.mark.parametrize(
    "settings",
    [
        "learner=[tree,knn,svm,lda,nb,multinomial_nb] method=[rsm,bagging,single]",
        "learner=logistic params.logistic.tol=1e-9 method=[rsm,bagging,single]",
        "method=[forest,boosting,weighted_features,clustered,rotation_forest,random_projection]",
        "learner=multinomial_nb ratio=tuned cv.second=validation test_missing=0.2",
        "learner=multinomial_nb label_noise=0.1 train_size=30 cv.second=out_of_bag",
        step("sklearn.feature_selection.SelectKBest", ",k:9"),
        step("sklearn.feature_extraction.text.TfidfTransformer") + " always=x3",
        step("sklearn.decomposition.PCA", ",n_components:3") + " always=x3",
        step("imblearn.over_sampling.SMOTE") + " learner=multinomial_nb",
    ],
)
def test_a_sparse_file_scores_as_the_dense_one(settings):
    savemat("dense.mat", {"X": X, "y": Y})
    savemat("thin.mat", {"X": sparse.csc_array(X), "y": Y})
    ratio = "" if "ratio" in settings else "ratio=0.75"
    dense, thin = (
        computed(f"data={name}.mat L=3 cv.folds=2 {ratio} {settings}")[1]
        for name in ("dense", "thin")
    )
    assert (thin["status"] == "ok").all()
    for column in "accuracy", "member_score", "second_score":
        if column in dense:
            np.testing.assert_allclose(thin[column], dense[column])


def test_models_that_treat_sparse_input_otherwise_still_score_as_on_dense():
    data = {"dense": (X, Y), "thin": (sparse.coo_matrix(X), Y)}
    methods = {"rsm": "rsm", "trees": RandomForestClassifier(3)}
    scores = run(data=data, learner=SGDClassifier(), method=methods, **SMALL).scores
    dense, thin = (scores.loc[scores["dataset"] == name, "accuracy"].tolist() for name in data)
    assert thin == dense


@pytest.mark.parametrize(
    "steps", [[], [TfidfTransformer(), SelectKBest(chi2, k=50)]], ids=["plain", "preprocessed"]
)
def test_a_huge_matrix_scores_as_in_scikit_learn(steps):
    (table, y), cv = huge_table(), KFold(2)
    settings = {"preprocess": steps} if steps else {}
    methods = {"single": "single", "whole": MultinomialNB()}
    study = run(data=(table, y), learner="multinomial_nb", method=methods, cv=cv, **settings)
    expected = cross_val_score(make_pipeline(*steps, MultinomialNB()), table, y, cv=cv)
    for _, rows in study.scores.groupby("method"):
        np.testing.assert_allclose(rows["accuracy"], expected)
    model = estimator_of(study, method="single")
    np.testing.assert_allclose(cross_val_score(model, table, y, cv=cv), expected)


def test_what_would_fill_a_huge_table_is_skipped_with_the_reason():
    WRITERS["mine.mat"]("mine.mat", *huge_table(5000))
    methods = "[single,boosting,random_projection]"
    _, scores = computed(f"data=mine.mat learner=lda method={methods} ratio=half cv.holdout=0.2")
    reasons = scores.groupby("method")["reason"].first()
    assert (scores["status"] == "skipped").all()
    assert "LinearDiscriminantAnalysis takes no sparse input" in reasons["single"]
    assert "HistGradientBoostingClassifier takes no sparse input" in reasons["boosting"]
    assert "60,000 dense features" in reasons["random_projection"]


def test_a_step_that_would_fill_a_huge_table_stops_the_run():
    with pytest.raises(ValueError, match="preprocess: StandardScaler takes no sparse input"):
        run(data=huge_table(), preprocess=StandardScaler(), **SMALL)


def test_a_huge_file_runs_through_the_command_and_verifies():
    WRITERS["mine.svm"]("mine.svm", *huge_table())
    settings = "learner=multinomial_nb method=[rsm,weighted_features] ratio=half L=2"
    assert "sparse" in call(f"run data=mine.svm {settings} out=out {QUIET}")
    call("verify out data_dir=.", code=0)
