description: Isolation forest
size_parameter: n_estimators
_target_: sklearn.ensemble.IsolationForest
