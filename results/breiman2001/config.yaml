method: [forest]
learner: [auto]
params:
  forest: {max_features: 1}
ratio: [0.1, 0.25, half, 0.75]
d: []
L: [100]
replace: [false]
rows: [auto]
voting: [hard]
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
- glass
- breast-w
- sonar
- ionosphere
- vehicle
- vote
- {source: diabetes.parquet, optional: true, openml: 37}
- {source: credit-g.parquet, optional: true, openml: 31}
- {source: segment.parquet, task: classification, optional: true}
- source: vowel.parquet
  drop: [Speaker_Number, Sex]
  task: classification
  optional: true
- source: letter.parquet
  train_rows: 15000
  cv: {repeats: 10, standard: true}
- source: satimage
  cv: {repeats: 10, standard: true}
- synthetic: waveform
  name: waveform
  train_size: [300]
  cv: {repeats: 50, holdout: 3000}
  N: 100000
- synthetic: twonorm
  name: twonorm
  train_size: [300]
  cv: {repeats: 50, holdout: 3000}
  N: 100000
- synthetic: threenorm
  name: threenorm
  train_size: [300]
  cv: {repeats: 50, holdout: 3000}
  N: 100000
- synthetic: ringnorm
  name: ringnorm
  train_size: [300]
  cv: {repeats: 50, holdout: 3000}
  N: 100000
cv: {folds: 5, repeats: 100, holdout: 0.1, stratify: false, standard: false, second: out_of_bag}
seed: 0
openml: {server: 'https://www.openml.org/api/v1/xml', timeout: 60.0, retries: 2, offline: true}
name: breiman2001
description: Breiman (2001), the Forest-RI errors of Table 2
size: full
also:
- params:
    forest: {max_features: 4}
  only: [glass, breast-w, diabetes, vowel]
- params:
    forest: {max_features: 5}
  only: [vehicle, vote, credit-g, segment, letter, waveform, twonorm, threenorm, ringnorm]
- params:
    forest: {max_features: 6}
  only: [sonar, ionosphere, satimage]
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
  forest:
    description: Random forest; for detection, isolation forest
    bootstrap: true
    learner: tree
    learner_params:
      classification: {max_features: sqrt}
      regression: {max_features: 0.3334}
    tunes_splits: true
    instead: {detection: isolation_forest}
normalize: true
engine: auto
analysis: breiman2001
headline_L: null
