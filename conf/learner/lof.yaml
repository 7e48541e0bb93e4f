description: Local outlier factor with 20 neighbours
scale: true
_target_: sklearn.neighbors.LocalOutlierFactor
