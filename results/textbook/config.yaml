method: [rsm, bagging, forest, single]
learner: [tree, knn]
params: {}
ratio: [0.1, 0.25, half, 0.75]
d: []
L: [100]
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
- letter
- satimage
- shuttle
- sonar
- ionosphere
- vehicle
- vowel
- glass
- breast-w
- vote
- soybean
- wdbc
- digits
- wine
- {synthetic: classification, name: map-3-0, family: map, N: 500, D: 100, informative: 0.03,
  redundant: 0.0}
- {synthetic: classification, name: map-3-25, family: map, N: 500, D: 100, informative: 0.03,
  redundant: 0.25}
- {synthetic: classification, name: map-3-50, family: map, N: 500, D: 100, informative: 0.03,
  redundant: 0.5}
- {synthetic: classification, name: map-10-0, family: map, N: 500, D: 100, informative: 0.1,
  redundant: 0.0}
- {synthetic: classification, name: map-10-25, family: map, N: 500, D: 100, informative: 0.1,
  redundant: 0.25}
- {synthetic: classification, name: map-10-50, family: map, N: 500, D: 100, informative: 0.1,
  redundant: 0.5}
- {synthetic: classification, name: map-25-0, family: map, N: 500, D: 100, informative: 0.25,
  redundant: 0.0}
- {synthetic: classification, name: map-25-25, family: map, N: 500, D: 100, informative: 0.25,
  redundant: 0.25}
- {synthetic: classification, name: map-25-50, family: map, N: 500, D: 100, informative: 0.25,
  redundant: 0.5}
- {synthetic: classification, name: map-50-0, family: map, N: 500, D: 100, informative: 0.5,
  redundant: 0.0}
- {synthetic: classification, name: map-50-25, family: map, N: 500, D: 100, informative: 0.5,
  redundant: 0.25}
- {synthetic: classification, name: map-50-50, family: map, N: 500, D: 100, informative: 0.5,
  redundant: 0.5}
cv: {folds: 10, repeats: 1, holdout: null, stratify: true, standard: false, second: null}
seed: 0
openml: {server: 'https://www.openml.org/api/v1/xml', timeout: 60.0, retries: 2, offline: true}
name: textbook
description: What textbooks say of RSM, claim by claim
size: full
also:
- method: [rsm]
  ratio: half
  replace: [true, matched]
- method: [rsm, forest]
  ratio: tuned
learners:
  knn:
    description: Nearest neighbour; as a detector, the distance to the fifth
    scale: true
    classification: {_target_: sklearn.neighbors.KNeighborsClassifier, n_neighbors: 1}
    regression: {_target_: sklearn.neighbors.KNeighborsRegressor, n_neighbors: 1}
    detection: {_target_: rsm_bench.KNNDetector}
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
analysis: textbook
headline_L: null
