"""The terminal chat of `axiom --run`."""
