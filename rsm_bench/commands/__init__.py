"""One module for each command. They join the sweep to the analysis and hold no logic of either."""
