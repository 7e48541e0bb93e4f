method: [rsm, single]
learner: [lda, ridge]
params: {}
ratio: [half]
d: []
L: [2, 4]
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
data: [wine]
cv: {folds: 2, repeats: 1, holdout: null, stratify: true, standard: false, second: null}
seed: 0
openml: {server: 'https://www.openml.org/api/v1/xml', timeout: 60.0, retries: 2, offline: false}
name: default
description: ''
size: quick
also: []
learners:
  lda:
    description: Linear discriminant analysis
    estimator: {_target_: sklearn.discriminant_analysis.LinearDiscriminantAnalysis}
  ridge:
    description: Ridge regression
    scale: true
    estimator: {_target_: sklearn.linear_model.Ridge}
methods:
  rsm: {description: The random subspace method, subspaces: true}
  single: {description: One model of the same learner on all rows and features, single: true}
normalize: true
engine: auto
analysis: null
headline_L: null
