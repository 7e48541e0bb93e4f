description: scikit-learn's MultinomialNB, for counts such as those of words
_target_: sklearn.naive_bayes.MultinomialNB
