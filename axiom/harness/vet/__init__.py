"""Vetting: what an agent that is not trusted would do, found by running it on decoys and by reading it."""
