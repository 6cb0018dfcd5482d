"""Confinement on Linux: Landlock, a seccomp allow-list and a file broker."""
