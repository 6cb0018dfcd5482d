"""Failures that the user can act on."""


class AxiomError(Exception):
    """Its message names the cause and the next step, and is shown without a traceback."""


class UsageError(AxiomError):
    """The command line itself is wrong; the exit code is 2."""
