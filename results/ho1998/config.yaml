method: [rsm, bagging, single]
learner: [auto]
params:
  tree: {criterion: entropy}
ratio: [0.07, 0.13, 0.25, half, 0.75]
d: []
L: [1, 2, 5, 10, 20, 50, 100]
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
data:
- dna
- {source: letter.parquet, train_rows: 15000}
- satimage
- shuttle
cv: {folds: 5, repeats: 10, holdout: null, stratify: true, standard: true, second: training}
seed: 0
openml: {server: 'https://www.openml.org/api/v1/xml', timeout: 60.0, retries: 2, offline: true}
name: ho1998
description: Ho (1998), subspace trees against one tree, bagging and boosting
size: full
also:
- method: [adaboost]
  params: {}
  L: [5, 20, 100]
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
  adaboost:
    description: AdaBoost on trees that stop at two rows a leaf, so that some error
      is left
    estimator:
      _target_: sklearn.ensemble.AdaBoostClassifier
      estimator: {_target_: sklearn.tree.DecisionTreeClassifier, criterion: entropy,
        min_samples_leaf: 2}
    size_parameter: n_estimators
  bagging: {description: The same learner on bootstrap samples of the rows, bootstrap: true}
  rsm: {description: The random subspace method, subspaces: true}
  single: {description: One model of the same learner on all rows and features, single: true}
normalize: true
engine: auto
analysis: ho1998
headline_L: null
