"""From two tables to a decision: rivals, the blend, paired evaluation and the verdict."""
