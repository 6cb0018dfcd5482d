"""The tool-calling loop, its context budget and its history."""
