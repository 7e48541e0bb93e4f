description: The same learner on bootstrap samples of the rows
bootstrap: true
