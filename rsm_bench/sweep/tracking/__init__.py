"""Mirror results in MLflow."""
