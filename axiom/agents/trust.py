"""What a manifest asks for beyond the defaults, all of which needs the user's yes."""

import msgspec

from axiom.agents.manifest import Manifest
from axiom.agents.permissions import DEFAULT_LIMITS, as_grants


def requests(manifest: Manifest) -> dict[str, list[str]]:
    """By skill, each permission (spelt as a grant) and limit that is more than the default.

    Any path but "." counts, even one that looks narrower. The workspace is not known yet, so "docs" may
    turn out to be a link, a virtual environment or a folder of the user's home, and naming it would open it.
    """
    safe = set(manifest.safe or ())
    found = {}
    for name, skill in manifest.skills.items():
        free = ("read=.",) if name in safe else ("read=.", "write=.")
        asked = [grant for grant in as_grants(skill.permissions) if grant not in free]
        defaults = msgspec.to_builtins(DEFAULT_LIMITS)
        limits = msgspec.to_builtins(skill.limits)
        asked += [f"{key}={value:.10g}" for key, value in limits.items() if value > defaults[key]]
        if asked:
            found[name] = asked
    return found


def needs_trust(manifest: Manifest) -> bool:
    return bool(manifest.dependencies or requests(manifest))
