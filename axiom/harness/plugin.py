"""The pytest plugin. Every project's pytest loads it, so it imports nothing of Axiom until that is used."""
