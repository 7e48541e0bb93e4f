description: The same learner on d random Gaussian directions, in place of d features
subspaces: true
scale: true
steps:
  - _target_: sklearn.random_projection.GaussianRandomProjection
d_parameter: gaussianrandomprojection__n_components
