"""Optimal transport between the stages, and the reconstruction of Eq. 6."""
