"""Axiom from Python: `open_agent` and `tool_node`."""
