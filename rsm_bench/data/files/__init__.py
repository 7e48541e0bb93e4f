"""Read the files that users bring, and stop where one could be read in two ways."""
