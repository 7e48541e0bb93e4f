# @package _global_
description: PyOD's table for LOF and feature bagging on 17 ODDS sets (needs data_dir)
name: feature_bagging
analysis: feature_bagging
metric: roc_auc
data:
  - {source: arrhythmia.parquet, optional: true}
  - {source: cardio.parquet, optional: true}
  - {source: glass.parquet, optional: true}
  - {source: ionosphere.parquet, optional: true}
  - {source: letter.parquet, optional: true}
  - {source: lympho.parquet, optional: true}
  - {source: mnist.parquet, optional: true}
  - {source: musk.parquet, optional: true}
  - {source: optdigits.parquet, optional: true}
  - {source: pendigits.parquet, optional: true}
  - {source: pima.parquet, optional: true}
  - {source: satellite.parquet, optional: true}
  - {source: satimage-2.parquet, optional: true}
  - {source: shuttle.parquet, optional: true}
  - {source: vertebral.parquet, optional: true}
  - {source: vowels.parquet, optional: true}
  - {source: wbc.parquet, optional: true}
task: outliers
cv:
  groups: false # the published figures take all rows as independent
  holdout: 0.4
  stratify: false
  repeats: 10 # in both sizes, as it takes seconds

method: [rsm, single]
learner: lof
ratio: [{low: half, high: 1}]
L: 10
normalize: false
learners: {lof: {keep_copies: true}} # as PyOD does
also:
  - {method: isolation_forest, L: 100}
