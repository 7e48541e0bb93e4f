description: Support vector machine with an RBF kernel
scale: true
classification:
  _target_: sklearn.svm.SVC
regression:
  _target_: sklearn.svm.SVR
detection:
  _target_: sklearn.svm.OneClassSVM
  nu: 0.1
