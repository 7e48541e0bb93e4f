description: One-class Gaussian model (Mahalanobis distance)
_target_: rsm_bench.GaussianDetector
