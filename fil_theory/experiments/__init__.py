"""Both papers rerun: the experiments, their runner, their stored results, and the claims."""
