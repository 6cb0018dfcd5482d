"""An agent that is ready to run."""

import msgspec

from axiom.agents.manifest import Manifest, Permissions


class Agent(msgspec.Struct, frozen=True):
    """Whoever builds one has settled trust: every permission in it will be granted."""

    #: The stored name, or the manifest's for an agent opened by its path.
    name: str
    #: What its state and conversations are filed under. It survives recompiling.
    key: str
    manifest: Manifest
    #: The folder that its code is imported from.
    snapshot: str
    #: The folder that its packages were installed into.
    dependencies: str | None = None
    #: The folder that it was made from, whose manifest and code no skill may change.
    source: str | None = None
    #: What the user added with `--grant`, for every skill.
    grants: Permissions = Permissions()
    unconfined: bool = False
