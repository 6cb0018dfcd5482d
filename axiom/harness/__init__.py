"""Testing and vetting skills, with no model and nothing real granted."""
