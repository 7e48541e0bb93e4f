method: [rsm, bagging, forest, single]
learner: [auto]
params: {}
ratio: [0.1, 0.25, half, 0.75]
d: []
L: [10, 25, 50, 100]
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
task: auto
normal_class: []
noise: []
train_size: []
data: [dna, letter, satimage, shuttle, sonar, ionosphere, vehicle, vowel, glass, breast-w,
  vote, soybean, wdbc, digits, wine]
cv: {folds: 5, repeats: 1, holdout: null, stratify: true, standard: false, second: null}
seed: 0
openml: {server: 'https://www.openml.org/api/v1/xml', timeout: 60.0, retries: 2, offline: false}
name: default
description: ''
size: quick
also: []
learners:
  lof:
    description: Local outlier factor with 20 neighbours
    scale: true
    estimator: {_target_: sklearn.neighbors.LocalOutlierFactor}
  tree:
    description: Unpruned CART
    classification: {_target_: sklearn.tree.DecisionTreeClassifier}
    regression: {_target_: sklearn.tree.DecisionTreeRegressor}
methods:
  bagging: {description: The same learner on bootstrap samples of the rows, bootstrap: true}
  forest:
    description: Random forest; for detection, isolation forest
    bootstrap: true
    learner: tree
    learner_params:
      classification: {max_features: sqrt}
      regression: {max_features: 0.3334}
    tunes_splits: true
    instead: {detection: isolation_forest}
  rsm: {description: The random subspace method, subspaces: true}
  single: {description: One model of the same learner on all rows and features, single: true}
normalize: true
engine: auto
analysis: null
headline_L: null
