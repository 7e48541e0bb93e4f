description: scikit-learn's GaussianNB, which suits numbers only
scale: true
_target_: sklearn.naive_bayes.GaussianNB
