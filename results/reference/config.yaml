method: [rsm, bagging, forest, single]
learner: [tree, knn, lda, nb]
params: {}
ratio: [0.05, 0.1, 0.25, half, 0.75, 0.9, sqrt]
d: []
L: [10, 25, 50, 100, 200]
replace: [false]
rows: [auto]
voting: [soft, hard]
only: []
target: null
drop: []
keep: []
nominal: []
missing: []
header: auto
decimal: auto
delimiter: auto
encoding: utf-8
skip_rows: 0
sheet: null
task: auto
normal_class: []
noise: []
train_size: []
data:
- dna
- letter
- satimage
- shuttle
- sonar
- ionosphere
- vehicle
- breast-w
- wdbc
- {source: mfeat-factors.parquet, task: classification, optional: true, openml: 12}
- {source: mfeat-karhunen.parquet, task: classification, optional: true, openml: 16}
- {source: mfeat-morphological.parquet, task: classification, optional: true, openml: 18}
- {source: mfeat-zernike.parquet, task: classification, optional: true, openml: 22}
- {source: optdigits.parquet, task: classification, optional: true, openml: 28}
- {source: pendigits.parquet, task: classification, optional: true, openml: 32}
- {source: spambase.parquet, task: classification, optional: true, openml: 44}
- {source: kr-vs-kp.parquet, task: classification, optional: true, openml: 3}
- {source: credit-g.parquet, task: classification, optional: true, openml: 31}
- {source: credit-approval.parquet, task: classification, optional: true, openml: 29}
- {source: diabetes.parquet, task: classification, optional: true, openml: 37}
- {source: sick.parquet, task: classification, optional: true, openml: 38}
- {source: semeion.parquet, task: classification, optional: true, openml: 1501}
- {source: qsar-biodeg.parquet, task: classification, optional: true, openml: 1494}
- {source: phoneme.parquet, task: classification, optional: true, openml: 1489}
- {source: cmc.parquet, task: classification, optional: true, openml: 23}
- {source: tic-tac-toe.parquet, task: classification, optional: true, openml: 50}
- {source: cnae-9.parquet, task: classification, optional: true, openml: 1468}
- {source: ozone-level-8hr.parquet, task: classification, optional: true, openml: 1487}
- {source: splice.parquet, task: classification, optional: true, openml: 46}
- {source: mfeat-fourier.parquet, task: classification, optional: true}
- {source: mfeat-pixel.parquet, task: classification, optional: true}
- {source: segment.parquet, task: classification, optional: true}
- {source: vowel.parquet, task: classification, optional: true}
- {source: madelon.parquet, task: classification, optional: true}
- {source: waveform-5000.parquet, task: classification, optional: true, openml: 60}
- {source: colon.parquet, task: classification, optional: true}
- {source: leukemia-allaml.parquet, task: classification, optional: true}
- {source: prostate-ge.parquet, task: classification, optional: true}
- {source: arcene.parquet, task: classification, optional: true}
- {source: orl-faces.parquet, task: classification, optional: true}
- {source: warpar10p.parquet, task: classification, optional: true}
cv: {folds: 10, repeats: 1, holdout: null, stratify: true, standard: false, second: null}
seed: 0
openml: {server: 'https://www.openml.org/api/v1/xml', timeout: 60.0, retries: 2, offline: true}
name: reference
description: RSM against bagging, forests and single models on 41 datasets
size: full
also:
- method: [rsm]
  replace: true
  ratio: [0.1, 0.25, half, 0.75]
  L: [10, 25, 50, 100]
- method: [rsm]
  replace: matched
  ratio: [0.1, 0.25, half, 0.75]
  L: [10, 25, 50, 100]
  learner: [knn, lda, nb]
- method: [rsm]
  replace: matched
  ratio: half
  L: [10, 25, 50, 100]
  learner: [tree]
- method: [rsm, forest]
  ratio: tuned
  L: 100
- method: [rsm, bagging, single]
  learner: [logistic, svm]
  ratio: half
  L: [10, 25, 50, 100]
  voting: auto
  only: [sonar, ionosphere, vehicle, breast-w, wdbc, credit-g, credit-approval, diabetes,
    qsar-biodeg, tic-tac-toe]
learners:
  knn:
    description: Nearest neighbour; as a detector, the distance to the fifth
    scale: true
    classification: {_target_: sklearn.neighbors.KNeighborsClassifier, n_neighbors: 1}
    regression: {_target_: sklearn.neighbors.KNeighborsRegressor, n_neighbors: 1}
    detection: {_target_: rsm_bench.KNNDetector}
  lda:
    description: Linear discriminant analysis
    estimator: {_target_: sklearn.discriminant_analysis.LinearDiscriminantAnalysis}
  logistic:
    description: Logistic regression
    scale: true
    estimator: {max_iter: 1000, _target_: sklearn.linear_model.LogisticRegression}
  nb:
    description: Gaussian naive Bayes
    scale: true
    estimator: {_target_: sklearn.naive_bayes.GaussianNB}
  svm:
    description: Support vector machine with an RBF kernel
    scale: true
    classification: {_target_: sklearn.svm.SVC}
    regression: {_target_: sklearn.svm.SVR}
    detection: {_target_: sklearn.svm.OneClassSVM, nu: 0.1}
  tree:
    description: Unpruned CART
    classification: {_target_: sklearn.tree.DecisionTreeClassifier}
    regression: {_target_: sklearn.tree.DecisionTreeRegressor}
methods:
  bagging: {description: The same learner on bootstrap samples of the rows, bootstrap: true}
  forest:
    description: Random forest; for detection, isolation forest
    bootstrap: true
    learner: tree
    learner_params:
      classification: {max_features: sqrt}
      regression: {max_features: 0.3334}
    tunes_splits: true
    instead: {detection: isolation_forest}
  rsm: {description: The random subspace method, subspaces: true}
  single: {description: One model of the same learner on all rows and features, single: true}
normalize: true
engine: auto
analysis: compare_ensembles
headline_L: 100
