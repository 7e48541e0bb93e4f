# @package _global_
description: Your learner on the reference study's data and folds, ranked against its scores
name: challenger
data: reference
cv: {folds: 10, groups: false} # as in the committed reference study
against: results/reference
headline_L: 100
metric: accuracy # as in the reference study

method: [rsm, single]
ratio: half
L: [10, 25, 50, 100]
