from dataclasses import replace

import numpy as np
import pytest
from sklearn.impute import SimpleImputer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from rsm_bench import RandomSubspaceClassifier
from rsm_bench.sweep.config.hydra_adapter import configs
from rsm_bench.sweep.driver import prepare
from rsm_bench.sweep.scoring.fold import Fold
from rsm_bench.sweep.scoring.table import NumericTable


def first_unit(line):
    [plan] = prepare(configs(line.split())[0]).plans
    return next(iter(plan.units.values()))


def predictions(unit, cells=None, **changes):
    fold = Fold(replace(NumericTable.of(unit.dataset), **changes), unit.split, 0, unit.scoring)
    outcome = fold.compute(unit.procedure, cells or unit.readouts, True)
    return {cell: predicted.outputs.T for cell, predicted in outcome.predictions.items()}


CHOICES = [
    "method=weighted_votes voting=[soft,hard]",
    "method=weighted_features voting=[soft,hard]",
    "method=attribute_bagging voting=[soft,hard]",
    "method=rsm ratio=tuned voting=[soft,hard]",
    "method=attribute_bagging ratio=tuned metric=roc_auc",
    "method=rase params.rase.candidates=10 params.rase.iterations=1",
]


@pytest.mark.parametrize("choice", CHOICES)
def test_neither_test_labels_nor_other_test_rows_reach_a_prediction(choice):
    unit = first_unit(f"data=sonar learner=knn L=[3,9] {choice}")
    table, test = NumericTable.of(unit.dataset), unit.split.test
    y, values = table.y.copy(), table.values.copy()
    y[test] = 1 - y[test]
    values[test[5:]] *= 100
    altered = predictions(unit, y=y, values=values)
    for cell, predicted in predictions(unit).items():
        np.testing.assert_array_equal(altered[cell][:5], predicted[:5])


@pytest.mark.parametrize("choice", ["method=rsm", "method=bagging", *CHOICES])
def test_a_cell_does_not_depend_on_the_others_in_its_unit(choice):
    unit = first_unit(f"data=vote learner=lda L=[2,7,20] {choice}")
    for cell, predicted in predictions(unit).items():
        np.testing.assert_array_equal(predictions(unit, [cell])[cell], predicted)


def test_the_sweep_computes_what_the_estimator_does():
    unit = first_unit("data=soybean method=rsm ratio=0.25 L=15")
    X, y, split = unit.dataset.X, unit.dataset.y, unit.split
    seed = int(np.random.SeedSequence([0, split.repeat, split.fold]).generate_state(1)[0])
    model = RandomSubspaceClassifier(n_estimators=15, max_features=0.25, random_state=seed)
    expected = model.fit(X.iloc[split.train], y[split.train]).predict_proba(X.iloc[split.test])
    np.testing.assert_array_equal(predictions(unit)[15, "soft"], expected)


def test_a_single_model_equals_a_scikit_learn_pipeline():
    unit = first_unit("data=wine method=single learner=knn params.knn.n_neighbors=3")
    X, y, split = unit.dataset.X.to_numpy().copy(), unit.dataset.y, unit.split
    X[::3, 0] = np.nan
    pipeline = make_pipeline(
        SimpleImputer(strategy="median"), StandardScaler(), KNeighborsClassifier(3)
    )
    expected = pipeline.fit(X[split.train], y[split.train]).predict_proba(X[split.test])
    np.testing.assert_allclose(predictions(unit, values=X)[1, "soft"], expected)


@pytest.mark.parametrize("second", ["training", "out_of_bag", "validation"])
def test_the_second_score_is_the_estimators_on_those_rows(second):
    unit = first_unit(f"data=wine method=patches ratio=half L=9 voting=hard cv.second={second}")
    X, y, split = unit.dataset.X.to_numpy(), unit.dataset.y, unit.split
    seed = int(np.random.SeedSequence([0, 0, 0]).generate_state(1)[0])
    model = RandomSubspaceClassifier(
        n_estimators=9, max_samples=0.5, voting="hard", oob_score=True, random_state=seed
    ).fit(X[split.train], y[split.train])
    rows = split.validation if second == "validation" else split.train
    expected = model.oob_score_ if second == "out_of_bag" else model.score(X[rows], y[rows])
    fold = Fold(NumericTable.of(unit.dataset), split, 0, unit.scoring)
    measures = fold.compute(unit.procedure, unit.readouts, False).measures[9, "hard"]
    assert measures["second_score"] == pytest.approx(expected)
    assert measures["accuracy"] == pytest.approx(model.score(X[split.test], y[split.test]))
    assert not set(rows) & set(split.test)
