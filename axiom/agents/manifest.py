"""The types of `.agent.json`. The schema in `schemas/` is generated from them."""

from typing import Annotated, Any, Literal

import msgspec

ArgumentType = Literal["<string>", "<int>", "<float>", "<bool>", "<struct>", "<list>"]
Seconds = Annotated[float, msgspec.Meta(gt=0, le=86_400)]
Count = Annotated[int, msgspec.Meta(gt=0, le=1_048_576)]


class _Part(msgspec.Struct, frozen=True, rename="kebab", forbid_unknown_fields=True, omit_defaults=True):
    pass


class Argument(_Part, frozen=True):
    """One parameter of a skill."""

    name: str
    type: ArgumentType
    items: ArgumentType | None = None
    desc: str | None = None
    required: bool = True
    choices: list[Any] | None = None


class Permissions(_Part, frozen=True):
    """What a skill may reach. `read` and `write` left out mean the defaults."""

    read: list[str] | None = None
    write: list[str] | None = None
    network: list[str] | bool = False
    env: list[str] = []
    subprocess: bool = False


class Limits(_Part, frozen=True):
    """What one call may use. A key left out means the default."""

    timeout: Seconds | None = None
    cpu: Seconds | None = None
    memory_mb: Count | None = None
    disk_mb: Count | None = None
    processes: Count | None = None
    result_mb: Count | None = None


class Skill(_Part, frozen=True):
    """A function in the bundle (`module`, `function-name`) or an installed `tool`."""

    module: str | None = None
    function_name: str | None = None
    tool: str | None = None
    args: list[Argument] | None = None
    return_content_to_model: bool = True
    desc: str = ""
    permissions: Permissions = Permissions()
    limits: Limits = Limits()
    repeatable: bool = False


class Model(_Part, frozen=True):
    """Which model the agent talks through, and how."""

    name: str
    provider: Literal["local"] = "local"
    temperature: Annotated[float, msgspec.Meta(ge=0, le=2)] = 0.2
    max_steps: Count = 12
    check_calls: bool = True


class Behaviour(_Part, frozen=True):
    """The skills, and the lines of the system prompt."""

    skills: dict[str, Skill] | None = None
    spec: list[str] | None = None


class Manifest(_Part, frozen=True):
    """An Axiom agent."""

    name: str
    version: str
    model: Model
    behaviour: Behaviour
    safe: list[str] | None = None
    dependencies: list[str] = []
    schema: str | None = msgspec.field(default=None, name="$schema")

    @property
    def skills(self) -> dict[str, Skill]:
        return self.behaviour.skills or {}
