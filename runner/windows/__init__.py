"""Confinement on Windows: an AppContainer in a Job Object, let into files by their access lists."""
