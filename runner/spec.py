"""Everything that a worker is started with: what it runs, what it may reach and what it may use."""

import msgspec

MB = 1024 * 1024


class Code(msgspec.Struct, frozen=True):
    """The function to call. Nothing here is touched until the worker is confined and has a call."""

    #: A file below `folder`; without a folder, a module's dotted name.
    module: str
    function: str
    folder: str | None = None
    #: Folders of installed packages, whose `.pth` files run.
    sites: list[str] = []
    #: Folders searched after those.
    path: list[str] = []
    #: Packages by name, each with its folder, for those whose parent folder must stay unreadable.
    packages: dict[str, str] = {}


class Tree(msgspec.Struct, frozen=True):
    """A granted file or folder. Writing includes reading."""

    path: str
    write: bool = False
    #: Only the files directly in it.
    shallow: bool = False
    #: Whether the user accepted this very path, which opens it even where it is a protected one.
    named: bool = True


class Observe(msgspec.Struct, frozen=True):
    """Log all that a worker attempts, and give it decoys for files and inert sockets. Only Linux can."""

    #: The folder that stands for /. The worker may do anything in it, and no tree is served.
    root: str
    #: Whether to log a new process that runs no program. Doing so can make a shell's fork fail.
    forks: bool = True


class Policy(msgspec.Struct, frozen=True):
    """What a worker may reach. Every path is absolute and free of links."""

    workspace: str
    #: The user's home folder.
    home: str
    trees: list[Tree] = []
    #: Readable whole, with no protected names: the code and its packages.
    runtime: list[str] = []
    #: Closed even inside a granted tree.
    hidden: list[str] = []
    #: Unwritable even inside a granted tree.
    fixed: list[str] = []
    #: Folders whose code and manifest are unwritable.
    sources: list[str] = []
    network: bool = False
    subprocess: bool = False
    env: dict[str, str] = {}
    confined: bool = True
    observe: Observe | None = None


class Limits(msgspec.Struct, frozen=True):
    timeout: float = 30
    cpu: float = 30
    memory_mb: int = 1024
    disk_mb: int = 1024
    processes: int = 256
    result_mb: int = 16

    @property
    def kept_bytes(self) -> int:
        """How much of what one call overwrites or deletes is kept for undoing."""
        return max(self.disk_mb, 1024) * MB


class Spec(msgspec.Struct, frozen=True):
    code: Code
    policy: Policy
    limits: Limits
    #: A private folder, under which each worker gets its scratch folder.
    cells: str
    #: The folder that this workspace's journals go into.
    journals: str
    #: Where changes to the machine are recorded, if `cells` may be gone before they are undone.
    ledger: str = ""
