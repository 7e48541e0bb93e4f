description: Support vector machine with an RBF kernel
scale: true
scale_target: true # C and epsilon are in the target's unit
classification:
  _target_: sklearn.svm.SVC
regression:
  _target_: sklearn.svm.SVR
detection:
  _target_: sklearn.svm.OneClassSVM
  nu: 0.1
