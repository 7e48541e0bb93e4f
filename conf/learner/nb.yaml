description: Gaussian naive Bayes
scale: true
_target_: sklearn.naive_bayes.GaussianNB
