description: Nearest neighbour; as a detector, the distance to the fifth
scale: true
classification:
  _target_: sklearn.neighbors.KNeighborsClassifier
  n_neighbors: 1
regression:
  _target_: sklearn.neighbors.KNeighborsRegressor
  n_neighbors: 1
detection:
  _target_: rsm_bench.KNNDetector
