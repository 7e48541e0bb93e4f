# @package _global_
description: RSM against bagging, forests and single models on 41 datasets
name: reference
analysis: compare_ensembles
metric: accuracy
data: ${sized:[sonar,ionosphere,vehicle,breast-w,wdbc,vote],reference}
cv:
  folds: ${sized:2,10}
headline_L: 100

learner: [tree, knn, lda, nb]
ratio: [0.05, 0.1, 0.25, half, 0.75, 0.9, sqrt]
L: [10, 25, 50, 100, 200]
voting: [soft, hard]
also:
  - &modes {method: rsm, replace: true, ratio: [0.1, 0.25, half, 0.75], L: [10, 25, 50, 100]}
  - {<<: *modes, replace: matched, learner: [knn, lda, nb]}
  - {<<: *modes, replace: matched, learner: tree, ratio: half} # a repeat cannot change a tree
  - {method: [rsm, forest], ratio: tuned, L: 100}
  # These two take the generic path, so they get one ratio on the smaller sets.
  - method: [rsm, bagging, single]
    learner: [logistic, svm]
    ratio: half
    L: [10, 25, 50, 100]
    voting: auto
    only: ${sized:[sonar],[sonar,ionosphere,vehicle,breast-w,wdbc,credit-g,credit-approval,diabetes,qsar-biodeg,tic-tac-toe]}
