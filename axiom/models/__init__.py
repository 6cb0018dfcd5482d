"""Reaching a model: the HTTP client, LM Studio, the embedded engine and downloads."""
