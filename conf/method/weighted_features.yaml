description: RSM that draws features by their correlation with the target
subspaces: true
feature_weights: univariate
