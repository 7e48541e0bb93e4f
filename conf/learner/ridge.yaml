description: Ridge regression
scale: true
_target_: sklearn.linear_model.Ridge
