# @package _global_
description: Louppe and Geurts (2012), random patches against subspaces, pasting and forests
name: louppe2012
analysis: louppe2012
metric: accuracy
data:
  - ionosphere
  - sonar
  - vehicle
  - {source: diabetes, openml: 37, optional: true}
  - {source: vowel.parquet, drop: [Speaker_Number, Sex], task: classification, optional: true}
  # The larger sets get fewer splits.
  - {source: letter, cv: &few {repeats: "${sized:2,5}"}}
  - {source: satimage, cv: *few}
  - {source: pendigits, openml: 32, task: classification, optional: true, cv: *few}
  - {source: segment, task: classification, optional: true, cv: *few}
  - {source: spambase, openml: 44, optional: true, cv: *few}
  - {synthetic: ringnorm, name: ringnorm, N: 10000, cv: *few}
  - {synthetic: twonorm, name: twonorm, N: 9999, cv: *few}
  - {synthetic: waveform, name: waveform, N: 5000, cv: *few}
  - {source: arcene, optional: true, cv: *few}
  - {source: madelon, optional: true, cv: *few}
cv:
  groups: false # the published figures take all rows as independent
  holdout: 0.5
  second: validation
  stratify: false
  repeats: ${sized:5,50}

only: [ionosphere, sonar, vehicle, diabetes, vowel, letter, satimage, pendigits, segment, spambase, ringnorm, twonorm, waveform]
method: patches
learner: [tree, extra_tree]
L: ${sized:10,250}
ratio: &shares ${sized:[0.1,0.5,1.0],[0.01,0.1,0.2,0.3,0.5,0.7,1.0]}
rows: *shares
also:
  - method: [forest, extra_trees]
    params: {forest: {max_features: *shares}, extra_trees: {max_features: *shares}}
  # The paper's large sets have 100 trees that split only nodes of ten rows or more.
  - &large
    only: [arcene, madelon]
    L: ${sized:10,100}
    params: {tree: {min_samples_split: 10}, extra_tree: {min_samples_split: 10}}
  - <<: *large
    method: [forest, extra_trees]
    params:
      forest: {max_features: *shares, min_samples_split: 10}
      extra_trees: {max_features: *shares, min_samples_split: 10}
