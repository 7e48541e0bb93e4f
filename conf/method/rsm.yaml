description: The random subspace method
subspaces: true
