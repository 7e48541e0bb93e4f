description: RaSE, for two classes, with learner lda or knn
subspaces: false # it chooses each member's size
sampler:
  _target_: rsm_bench.RaSESampler
voting:
  _target_: rsm_bench.ThresholdVote
