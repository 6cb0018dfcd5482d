"""Workers that each start as a new Python. The Windows and macOS backends build on this."""
