description: Rotation Forest; each tree sees all features, rotated in random groups of three
learner: tree
scale: true
steps:
  - _target_: rsm_bench.Rotation
