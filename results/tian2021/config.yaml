method: [rase, forest]
learner: [lda]
params:
  rase:
    iterations: [0, 1]
ratio: [0.1, 0.25, half, 0.75]
d: []
L: [200]
replace: [false]
rows: [auto]
voting: [auto]
only: [model1, madelon, madelon-500, madelon-200]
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
task: auto
normal_class: []
noise: []
train_size: []
data:
- synthetic: rase_model1
  name: model1
  train_size: [200, 400, 1000]
  cv: {holdout: 1000}
  N: 20000
- {source: madelon.parquet, first_rows: 2000, optional: true}
- source: madelon.parquet
  name: madelon-500
  first_rows: 2000
  cv: {holdout: 1500}
  optional: true
- source: madelon.parquet
  name: madelon-200
  first_rows: 2000
  cv: {holdout: 1800}
  optional: true
- synthetic: rase_model1
  name: model1-knn
  train_size: [200]
  cv: {repeats: 5, holdout: 1000}
  N: 20000
- source: madelon.parquet
  name: madelon-200-knn
  first_rows: 2000
  cv: {repeats: 5, holdout: 1800}
  optional: true
- source: madelon.parquet
  name: madelon-knn
  first_rows: 2000
  cv: {repeats: 1}
  optional: true
cv: {folds: 5, repeats: 20, holdout: 1000, stratify: false, standard: false, second: null}
seed: 0
openml: {server: 'https://www.openml.org/api/v1/xml', timeout: 60.0, retries: 2, offline: true}
name: tian2021
description: Tian and Feng (2021), RaSE on model 1 and madelon
size: full
also:
- method: [rase]
  learner: [knn]
  only: [model1-knn, madelon-200-knn]
- method: [rase]
  learner: [knn]
  only: [madelon-knn]
  params:
    rase: {iterations: 1}
learners:
  knn:
    description: Nearest neighbour; as a detector, the distance to the fifth
    scale: true
    classification: {_target_: sklearn.neighbors.KNeighborsClassifier, n_neighbors: 1}
    regression: {_target_: sklearn.neighbors.KNeighborsRegressor, n_neighbors: 1}
    detection: {_target_: rsm_bench.KNNDetector}
  lda:
    description: Linear discriminant analysis
    estimator: {_target_: sklearn.discriminant_analysis.LinearDiscriminantAnalysis}
  tree:
    description: Unpruned CART
    classification: {_target_: sklearn.tree.DecisionTreeClassifier}
    regression: {_target_: sklearn.tree.DecisionTreeRegressor}
methods:
  forest:
    description: Random forest; for detection, isolation forest
    bootstrap: true
    learner: tree
    learner_params:
      classification: {max_features: sqrt}
      regression: {max_features: 0.3334}
    tunes_splits: true
    instead: {detection: isolation_forest}
  rase:
    description: RaSE, for two classes, with learner lda or knn
    scale: true
    estimator: {_target_: rsm_bench.RaSEClassifier}
    size_parameter: n_estimators
    learner_parameter: base
    learners: [lda, knn]
normalize: true
engine: auto
analysis: tian2021
headline_L: null
