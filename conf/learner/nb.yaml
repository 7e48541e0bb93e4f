description: Naive Bayes, with tables for categories and Gaussians for numbers
_target_: rsm_bench.NaiveBayes
