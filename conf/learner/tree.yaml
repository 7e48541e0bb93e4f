description: Unpruned CART
classification:
  _target_: sklearn.tree.DecisionTreeClassifier
regression:
  _target_: sklearn.tree.DecisionTreeRegressor
