"""The version, apart from the public names, which reach into every layer."""

__version__ = "0.1.0"
