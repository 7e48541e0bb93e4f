description: RSM that goes through all subspaces of size d before it repeats one
sampler:
  _target_: rsm_bench.ExhaustiveSampler
