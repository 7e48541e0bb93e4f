"""The tuned paths whose members add up one term for each column: linear models, naive Bayes."""
