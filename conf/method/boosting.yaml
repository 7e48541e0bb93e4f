description: Histogram gradient boosting with L rounds
size_parameter: max_iter
classification:
  _target_: sklearn.ensemble.HistGradientBoostingClassifier
regression:
  _target_: sklearn.ensemble.HistGradientBoostingRegressor
