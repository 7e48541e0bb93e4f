# @package _global_
description: Ho (1998), subspace trees against one tree, bagging and boosting
name: ho1998
analysis: ho1998
metric: accuracy
data:
  - dna
  - {source: letter, train_rows: 15000, prefer_folder: true}
  - satimage
  - shuttle
cv:
  groups: false # the published figures take all rows as independent
  standard: true
  second: training
  repeats: ${sized:2,10}

method: [rsm, bagging, single]
ratio: [0.07, 0.13, 0.25, half, 0.75] # on dna: 12, 23, 45, 90 and 135 features
L: ${sized:[1,5,20],[1,2,5,10,20,50,100]}
params:
  tree: {criterion: entropy}
methods:
  adaboost:
    description: AdaBoost on trees that stop at two rows a leaf, so that some error is left
    size_parameter: n_estimators
    _target_: sklearn.ensemble.AdaBoostClassifier
    estimator: {_target_: sklearn.tree.DecisionTreeClassifier, criterion: entropy, min_samples_leaf: 2}
also:
  - method: adaboost
    params: {}
    L: ${sized:[5,20],[5,20,100]}
