description: Random forest; for detection, isolation forest
bootstrap: true
tunes_splits: true
learner: tree
learner_params:
  classification: {max_features: sqrt}
  regression: {max_features: 0.3334} # a third, as Breiman advises
instead: {detection: isolation_forest}
