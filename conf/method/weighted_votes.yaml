description: RSM whose members vote by their cross-validated merit
subspaces: true
vote_weights: cv
