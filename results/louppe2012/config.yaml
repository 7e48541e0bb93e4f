method: [patches]
learner: [tree, extra_tree]
params: {}
ratio: [0.01, 0.1, 0.2, 0.3, 0.5, 0.7, 1.0]
d: []
L: [250]
replace: [false]
rows: [0.01, 0.1, 0.2, 0.3, 0.5, 0.7, 1.0]
voting: [auto]
only: [ionosphere, sonar, vehicle, diabetes, vowel, letter, satimage, pendigits, segment,
  spambase, ringnorm, twonorm, waveform]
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
- ionosphere
- sonar
- vehicle
- {source: diabetes.parquet, optional: true, openml: 37}
- source: vowel.parquet
  drop: [Speaker_Number, Sex]
  task: classification
  optional: true
- source: letter
  cv: {repeats: 5}
- source: satimage
  cv: {repeats: 5}
- source: pendigits.parquet
  task: classification
  cv: {repeats: 5}
  optional: true
  openml: 32
- source: segment.parquet
  task: classification
  cv: {repeats: 5}
  optional: true
- source: spambase.parquet
  cv: {repeats: 5}
  optional: true
  openml: 44
- synthetic: ringnorm
  name: ringnorm
  cv: {repeats: 5}
  N: 10000
- synthetic: twonorm
  name: twonorm
  cv: {repeats: 5}
  N: 9999
- synthetic: waveform
  name: waveform
  cv: {repeats: 5}
  N: 5000
- source: arcene.parquet
  cv: {repeats: 5}
  optional: true
- source: madelon.parquet
  cv: {repeats: 5}
  optional: true
cv: {folds: 5, repeats: 50, holdout: 0.5, stratify: false, standard: false, second: validation}
seed: 0
openml: {server: 'https://www.openml.org/api/v1/xml', timeout: 60.0, retries: 2, offline: true}
name: louppe2012
description: Louppe and Geurts (2012), random patches against subspaces, pasting and
  forests
size: full
also:
- method: [forest, extra_trees]
  params:
    forest:
      max_features: [0.01, 0.1, 0.2, 0.3, 0.5, 0.7, 1.0]
    extra_trees:
      max_features: [0.01, 0.1, 0.2, 0.3, 0.5, 0.7, 1.0]
- only: [arcene, madelon]
  L: 100
  params:
    tree: {min_samples_split: 10}
    extra_tree: {min_samples_split: 10}
- only: [arcene, madelon]
  L: 100
  params:
    forest:
      max_features: [0.01, 0.1, 0.2, 0.3, 0.5, 0.7, 1.0]
      min_samples_split: 10
    extra_trees:
      max_features: [0.01, 0.1, 0.2, 0.3, 0.5, 0.7, 1.0]
      min_samples_split: 10
  method: [forest, extra_trees]
learners:
  extra_tree:
    description: Unpruned tree with one random threshold for each feature
    classification: {_target_: sklearn.tree.ExtraTreeClassifier, max_features: null}
    regression: {_target_: sklearn.tree.ExtraTreeRegressor}
  tree:
    description: Unpruned CART
    classification: {_target_: sklearn.tree.DecisionTreeClassifier}
    regression: {_target_: sklearn.tree.DecisionTreeRegressor}
methods:
  extra_trees:
    description: Extremely randomised trees on all rows
    learner: extra_tree
    learner_params:
      classification: {max_features: sqrt}
    tunes_splits: true
  forest:
    description: Random forest; for detection, isolation forest
    bootstrap: true
    learner: tree
    learner_params:
      classification: {max_features: sqrt}
      regression: {max_features: 0.3334}
    tunes_splits: true
    instead: {detection: isolation_forest}
  patches: {description: 'Random patches, which sample rows (half, unless set) and
      features', subspaces: true, rows: 0.5}
normalize: true
engine: auto
analysis: louppe2012
headline_L: null
