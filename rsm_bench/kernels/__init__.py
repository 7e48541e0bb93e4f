"""What compiled code is built from: the decorators, vectors and random streams."""
