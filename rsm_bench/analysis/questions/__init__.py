"""The researcher's questions, and answers that claim no more than the tests allow."""
