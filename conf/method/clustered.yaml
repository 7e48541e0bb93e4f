description: RSM that draws across clusters of correlated features
sampler:
  _target_: rsm_bench.ClusterSampler
