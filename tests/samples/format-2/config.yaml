method: [rsm, single]
learner: [svm]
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
positive: null
noise: []
train_size: []
data: [sonar]
cv: {folds: 2, repeats: 1, holdout: null, stratify: true, standard: false, second: null}
seed: 0
openml: {server: 'https://www.openml.org/api/v1/xml', timeout: 60.0, retries: 2, offline: false}
name: default
description: ''
size: quick
also: []
learners:
  svm:
    description: Support vector machine with an RBF kernel
    scale: true
    scale_target: true
    classification: {_target_: sklearn.svm.SVC}
    regression: {_target_: sklearn.svm.SVR}
    detection: {_target_: sklearn.svm.OneClassSVM, nu: 0.1}
methods:
  rsm: {description: The random subspace method, subspaces: true}
  single: {description: One model of the same learner on all rows and features, single: true}
metric: mcc
metrics: [sklearn.metrics.zero_one_loss]
normalize: true
engine: auto
analysis: null
headline_L: null
