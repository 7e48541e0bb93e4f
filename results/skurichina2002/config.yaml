method: [rsm, bagging, single]
learner: [lda]
params: {}
ratio: [0.25, half]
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
train_size: [6, 10, 14, 18, 22, 26, 30, 32, 34, 40, 50, 70, 100, 200]
data:
- synthetic: correlated_gaussian
  name: gaussian
  train_size: [6, 10, 14, 18, 22, 26, 30, 32, 34, 40, 50, 70, 100, 200]
  N: 20000
  D: 30
cv: {folds: 5, repeats: 100, holdout: 2000, stratify: true, standard: false, second: null}
seed: 0
openml: {server: 'https://www.openml.org/api/v1/xml', timeout: 60.0, retries: 2, offline: true}
name: skurichina2002
description: Skurichina and Duin (2002), the discriminant's error peak at N = D
size: full
also: []
learners:
  lda:
    description: Linear discriminant analysis
    estimator: {_target_: sklearn.discriminant_analysis.LinearDiscriminantAnalysis}
methods:
  bagging: {description: The same learner on bootstrap samples of the rows, bootstrap: true}
  rsm: {description: The random subspace method, subspaces: true}
  single: {description: One model of the same learner on all rows and features, single: true}
normalize: true
engine: auto
analysis: skurichina2002
headline_L: null
