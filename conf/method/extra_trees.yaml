description: Extremely randomised trees on all rows
tunes_splits: true
learner: extra_tree
learner_params:
  classification: {max_features: sqrt}
