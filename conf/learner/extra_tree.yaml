description: Unpruned tree with one random threshold for each feature
classification:
  _target_: sklearn.tree.ExtraTreeClassifier
  max_features: null
regression:
  _target_: sklearn.tree.ExtraTreeRegressor
