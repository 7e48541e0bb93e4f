# The default study. docs/sweeps.md describes every key; each axis takes one value or a list.
defaults:
  - _self_
  - executor: local
  - experiment: null

name: default
size: quick
data: classic

method: [rsm, bagging, forest, single]
learner: auto # tree; for detection, lof
ratio: [0.1, 0.25, half, 0.75]
L: [10, 25, 50, 100]
replace: false
voting: auto
metric: auto # accuracy; balanced accuracy where one class holds over 80% of the rows

cv:
  folds: 5
  repeats: 1
seed: 0

out: results/runs/${name}
