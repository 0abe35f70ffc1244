"""The one convex problem behind all four strategies, and its solvers."""
