description: The best L of 5 L subspaces, by cross-validation
subspaces: true
candidates: 5
