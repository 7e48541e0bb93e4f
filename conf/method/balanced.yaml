description: RSM that uses all features equally often
sampler:
  _target_: rsm_bench.BalancedSampler
