"""Where Axiom keeps its data."""

import os


def home() -> str:
    """The root of all stored data. It may not exist yet."""
    if chosen := os.environ.get("AXIOM_HOME"):
        return os.path.realpath(os.path.expanduser(chosen))
    import platformdirs

    return os.path.realpath(platformdirs.user_data_dir("axiom", appauthor=False))


def folder(name: str) -> str:
    """A folder directly under `home()`, created for this user alone."""
    path = os.path.join(home(), name)
    os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
    os.makedirs(path, mode=0o700, exist_ok=True)
    return path
