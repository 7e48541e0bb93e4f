import re
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from openml_server import to_arff
from scipy.stats import norm
from sklearn.naive_bayes import CategoricalNB

from rsm_bench import NaiveBayes, RandomSubspaceClassifier
from rsm_bench.data import DataSettings, load_datasets

WEKA = Path("/usr/share/java/weka.jar")  # Debian's package weka
rng = np.random.default_rng(0)
y = np.arange(300) % 3
CODES = np.column_stack(
    [(rng.integers(0, 2, 300) + y * (rng.random(300) < 0.5)) % n for n in (2, 3, 4)]
)
NUMBERS = rng.normal(size=(300, 2)) * (1 + y[:, None]) + y[:, None]
MIXED = pd.DataFrame(NUMBERS).join(pd.DataFrame(CODES, columns=[2, 3, 4]).astype(str))


@pytest.mark.parametrize("alpha", [1.0, 0.2])
def test_tables_equal_scikit_learns_categorical_model(alpha):
    ours = NaiveBayes(alpha, categorical_features=[True] * 3).fit(CODES, y)
    np.testing.assert_allclose(
        ours.predict_proba(CODES), CategoricalNB(alpha=alpha).fit(CODES, y).predict_proba(CODES)
    )


def test_each_gaussian_gets_one_row_of_the_whole_columns_variance():
    densities = [
        norm.pdf(
            NUMBERS,
            rows.mean(axis=0),
            np.sqrt((100 * rows.var(axis=0) + NUMBERS.var(axis=0)) / 101),
        )
        for rows in (NUMBERS[y == label] for label in range(3))
    ]
    expected = np.prod(densities, axis=2).T
    ours = NaiveBayes().fit(NUMBERS, y).predict_proba(NUMBERS)
    np.testing.assert_allclose(ours, expected / expected.sum(axis=1, keepdims=True), atol=1e-10)


@pytest.mark.parametrize(
    ("column", "value"), [(0, np.nan), (2, None), (2, "new"), (4, None), (4, "new")]
)
def test_a_missing_or_unseen_value_is_left_out(column, value):
    new, rest = MIXED.copy(), MIXED.drop(columns=column)
    new[column] = value
    expected = NaiveBayes().fit(rest, y).predict_proba(rest)
    np.testing.assert_allclose(NaiveBayes().fit(MIXED, y).predict_proba(new), expected, atol=1e-10)


def test_a_column_that_is_constant_in_one_class_cannot_veto_it():
    table = np.column_stack([y + 0.1 * rng.normal(size=300), (y > 0) * rng.integers(0, 3, 300)])
    assert NaiveBayes().fit(table, y).predict([[0.0, 1.0]]) == 0


@pytest.mark.parametrize("plan", [{}, {"replace": True}, {"max_features": 1.0, "bootstrap": True}])
def test_the_tuned_path_equals_clones(plan):
    holes = MIXED.mask(np.random.default_rng(1).random(MIXED.shape) < 0.1)
    ours, theirs = (
        RandomSubspaceClassifier(NaiveBayes(), 8, engine=engine, random_state=0, **plan).fit(
            holes, y
        )
        for engine in ("auto", "sklearn")
    )
    assert (ours.engine_, theirs.engine_) == ("nb", "sklearn")
    np.testing.assert_allclose(ours.predict_proba(holes), theirs.predict_proba(holes), atol=1e-9)


@pytest.mark.skipif(not WEKA.exists(), reason="needs Weka")
@pytest.mark.parametrize("name", ["soybean", "vote", "dna", "breast-w", "digits", "ionosphere"])
def test_it_is_as_accurate_as_wekas(name, tmp_path):
    [dataset], _ = load_datasets(DataSettings(data=name))
    table = dataset.X.set_axis([f"a{place}" for place in range(dataset.X.shape[1])], axis=1)
    labelled = table.assign(label=pd.Categorical(dataset.y.astype(str)))
    for file, rows in ("train", slice(0, None, 2)), ("test", slice(1, None, 2)):
        (tmp_path / f"{file}.arff").write_text(to_arff(labelled[rows]))
    line = f"java -cp {WEKA} weka.classifiers.bayes.NaiveBayes -o -v -t train.arff -T test.arff"
    output = subprocess.check_output(line.split(), cwd=tmp_path, text=True)
    theirs = float(re.findall(r"Correctly Classified Instances\s+\d+\s+([\d.]+)", output)[-1])
    ours = NaiveBayes().fit(table[::2], dataset.y[::2]).score(table[1::2], dataset.y[1::2])
    assert 100 * ours == pytest.approx(theirs, abs=1.5)
