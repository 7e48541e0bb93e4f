"""The tuned path for pipelines that end in a tuned learner."""
