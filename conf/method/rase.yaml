description: RaSE, for two classes, with learner lda or knn
scale: true
size_parameter: n_estimators
learner_parameter: base
learners: [lda, knn]
_target_: rsm_bench.RaSEClassifier
