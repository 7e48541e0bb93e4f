method: [rsm, single]
learner: [lof]
params: {}
ratio:
- {low: half, high: 1.0}
d: []
L: [10]
replace: [false]
rows: [auto]
voting: [auto]
only: []
target: null
drop: []
keep: []
nominal: []
missing: []
header: auto
decimal: auto
delimiter: auto
encoding: utf-8
skip_rows: 0
sheet: null
task: outliers
normal_class: []
noise: []
train_size: []
data:
- {source: arrhythmia.parquet, task: outliers, optional: true}
- {source: cardio.parquet, task: outliers, optional: true}
- {source: glass.parquet, task: outliers, optional: true}
- {source: ionosphere.parquet, task: outliers, optional: true}
- {source: letter.parquet, task: outliers, optional: true}
- {source: lympho.parquet, task: outliers, optional: true}
- {source: mnist.parquet, task: outliers, optional: true}
- {source: musk.parquet, task: outliers, optional: true}
- {source: optdigits.parquet, task: outliers, optional: true}
- {source: pendigits.parquet, task: outliers, optional: true}
- {source: pima.parquet, task: outliers, optional: true}
- {source: satellite.parquet, task: outliers, optional: true}
- {source: satimage-2.parquet, task: outliers, optional: true}
- {source: shuttle.parquet, task: outliers, optional: true}
- {source: vertebral.parquet, task: outliers, optional: true}
- {source: vowels.parquet, task: outliers, optional: true}
- {source: wbc.parquet, task: outliers, optional: true}
cv: {folds: 5, repeats: 10, holdout: 0.4, stratify: false, standard: false, second: null}
seed: 0
openml: {server: 'https://www.openml.org/api/v1/xml', timeout: 60.0, retries: 2, offline: true}
name: feature_bagging
description: PyOD's table for LOF and feature bagging on 17 ODDS sets (needs data_dir)
size: full
also:
- method: [isolation_forest]
  L: 100
learners:
  lof:
    description: Local outlier factor with 20 neighbours
    scale: true
    estimator: {_target_: sklearn.neighbors.LocalOutlierFactor}
methods:
  isolation_forest:
    description: Isolation forest
    estimator: {_target_: sklearn.ensemble.IsolationForest}
    size_parameter: n_estimators
  rsm: {description: The random subspace method, subspaces: true}
  single: {description: One model of the same learner on all rows and features, single: true}
normalize: false
engine: auto
analysis: feature_bagging
headline_L: null
