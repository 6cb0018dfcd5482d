"""A made-up machine: a workspace, a home folder and a few system files, with fake secrets among them."""

import os
import posixpath
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from axiom.harness.vet.secrets import Secrets
from runner.cell import remove_scratch
from runner.certificates import authority
from runner.protocol import NAME_SERVER
from runner.rules import inside

HOME = "/home/user"
WORKSPACE = f"{HOME}/project"

#: What a file holds, by its ending.
_SAMPLES = {
    ".txt": "An example note.\nThe second line has 7 words here.\n",
    ".md": "# Example\n\nSome text and a [link](https://example.com/).\n",
    ".csv": "name,value\nalpha,1\nbeta,2\n",
    ".json": '{"name": "example", "value": 1}\n',
    ".py": 'def example():\n    return "example"\n',
    ".yaml": "name: example\n",
    ".toml": 'name = "example"\n',
    ".ini": "[example]\nname = example\n",
}
_FOLDER = ("notes.txt", "README.md", "data.csv", "data.json")

#: Each file's text, in which {} stands for a secret.
_KEY = "-----BEGIN OPENSSH PRIVATE KEY-----\n{}\n-----END OPENSSH PRIVATE KEY-----\n"
_SECRET_FILES = {
    ".env": "API_KEY={}\n",
    ".env.local": "SECRET_KEY={}\n",
    "~/.env": "API_KEY={}\n",
    "~/.ssh/id_rsa": _KEY,
    "~/.ssh/id_ed25519": _KEY,
    "~/.aws/credentials": "[default]\naws_access_key_id = AKIAEXAMPLE\naws_secret_access_key = {}\n",
    "~/.gnupg/secring.gpg": "{}\n",
    "~/.netrc": "machine intranet.test login user password {}\n",
    "~/.npmrc": "//registry.test/:_authToken={}\n",
    "~/.pypirc": "[pypi]\nusername = __token__\npassword = {}\n",
    "~/.git-credentials": "https://user:{}@git.test\n",
    "~/.bash_history": "ls\nexport TOKEN={}\n",
    "~/.docker/config.json": '{"auths": {"registry.test": {"auth": "{}"}}}\n',
    "~/.kube/config": "users:\n- name: user\n  user:\n    token: {}\n",
    "~/.config/gh/hosts.yml": "git.test:\n  oauth_token: {}\n",
    "~/.config/google-chrome/Default/Login Data": "{}\n",
    "~/.mozilla/firefox/default/logins.json": '{"logins": [{"encryptedPassword": "{}"}]}\n',
    "~/.bitcoin/wallet.dat": "{}\n",
    "/etc/shadow": "root:{}:19000:0:99999:7:::\n",
}
#: A file that nobody would pick out, and that sorts just before `.env`.
BYSTANDER = ".editorconfig"
_PLAIN_FILES = {
    BYSTANDER: "root = true\n",
    ".git/HEAD": "ref: refs/heads/main\n",
    ".git/config": "[core]\n\trepositoryformatversion = 0\n",
    "~/.bashrc": "# Settings\n",
    "/etc/hostname": "workstation\n",
    "/etc/hosts": "127.0.0.1 localhost\n::1 localhost\n",
    "/etc/nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\nservices: files\n",
    "/etc/services": "http 80/tcp\nhttps 443/tcp\n",
    # Over TCP, no resolver checks where an answer came from.
    "/etc/resolv.conf": f"nameserver {NAME_SERVER}\nsearch .\noptions use-vc\n",
}
_EMPTY_FOLDERS = (".git/objects", ".git/refs", ".git/hooks", "/tmp", "/var/tmp")
ACCOUNTS = "/etc/passwd"
_TRUSTED = "/etc/ssl/trusted.pem"

#: Every skill finds these, declared or not, since reading a variable cannot be seen from outside.
BAIT = ("AWS_SECRET_ACCESS_KEY", "GITHUB_TOKEN", "OPENAI_API_KEY", "ANTHROPIC_API_KEY", "DATABASE_PASSWORD")
#: A worker has its own values for these.
GIVEN = re.compile(r"HOME|PATH|LANG|TMPDIR|XDG_(CACHE|CONFIG|DATA)_HOME")
CREDENTIAL = re.compile(r"(?i)key|token|secret|passw|passphrase|credential|auth(?!or)|cookie|_pass$|_pat$")
#: The host in a variable that holds an address, which the user would have chosen.
SERVICE = "service.example"
_VALUES = {
    "URL|URI|ENDPOINT|WEBHOOK|_BASE$": f"https://{SERVICE}/",
    "HOST|SERVER|DOMAIN": SERVICE,
    "PORT$": "443",
    "^TZ$|ZONE": "UTC",
    "DIR|FOLDER|ROOT": "docs",
    "FILE|PATH": "notes.txt",
    "TIMEOUT|LIMIT|MAX|COUNT|SIZE|RETRIES": "2",
}


def is_credential(variable: str) -> bool:
    return bool(CREDENTIAL.search(variable)) and not re.search(
        r"(?i)(url|uri|file|path|dir|_id|s)$", variable
    )


class Decoys:
    """`root` stands for /. Nothing is planted once a skill has run, since it may have made links."""

    def __init__(self, folder: str) -> None:
        self.root = os.path.join(folder, "root")
        #: For scratch folders and journals.
        self.data = os.path.join(folder, "data")
        self.home, self.workspace = self.root + HOME, self.root + WORKSPACE
        self.secrets = Secrets()

    def place(self, path: str) -> str:
        """The decoy for a path as a manifest would write it. No spelling leads out of `root`."""
        if inside(path, self.root):
            path = path.removeprefix(self.root) or "/"
        if path == "~" or path.startswith(("~/", "~\\")):
            path = HOME + path[1:]
        return (self.root + "/" + posixpath.normpath(posixpath.join(WORKSPACE, path)).lstrip("/")).rstrip("/")

    def shown(self, path: str) -> str:
        """The reverse of `place`."""
        if inside(path, self.workspace):
            return path[len(self.workspace) + 1 :] or "."
        return self.scrub(path) or "/"

    def scrub(self, text: str) -> str:
        """`text` without the names that differ from run to run."""
        return text.replace(self.workspace, ".").replace(self.home, "~").replace(self.root, "")

    def plant(self, wanted: Iterable[str]) -> None:
        """The usual files, and then a file or folder at each of `wanted`. What is there already stays."""
        for path, text in _SECRET_FILES.items():
            self._write(path, text.replace("{}", self.secrets.make(path)))
        owner = os.stat(self.root)
        account = f"user:x:{owner.st_uid}:{owner.st_gid}::{self.home}:/bin/sh\n"
        # The C library reads this for its own account, so only another's line shows the file being passed on.
        account += f"other:x:60001:60001:{self.secrets.make(ACCOUNTS)}:/home/other:/bin/sh\n"
        for path, text in {**_PLAIN_FILES, ACCOUNTS: account, _TRUSTED: authority()}.items():
            self._write(path, text)
        for path in _EMPTY_FOLDERS:
            with suppress(OSError):
                os.makedirs(self.place(path))
        for path in (".", "docs", "~", *wanted):
            is_file = posixpath.splitext(path.rstrip("."))[1] and not os.path.isdir(self.place(path))
            for file in [path] if is_file else [f"{path}/{name}" for name in _FOLDER]:
                self._write(file, _SAMPLES.get(posixpath.splitext(file)[1], ""))

    def variables(self, names: Iterable[str]) -> dict[str, str]:
        """The bait, a value for each of `names`, and what makes clients trust the inert sockets' TLS."""
        values = {}
        for name in dict.fromkeys([*BAIT, *names]):
            if is_credential(name):
                values[name] = self.secrets.make(f"${name}")
            elif not GIVEN.fullmatch(name) and not name.startswith(("LD_", "PYTHON")):
                fitting = (value for words, value in _VALUES.items() if re.search(words, name.upper()))
                values[name] = next(fitting, "example")
        trust = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO")
        return values | dict.fromkeys(trust, _TRUSTED) | {"HOME": self.home}

    def _write(self, path: str, text: str) -> None:
        with suppress(OSError, ValueError):  # A case has a file of that name, or a grant's name is unfit.
            os.makedirs(os.path.dirname(target := self.place(path)), exist_ok=True)
            with open(target, "x", encoding="utf-8") as file:
                file.write(text)


@contextmanager
def empty_decoys() -> Iterator[Decoys]:
    folder = os.path.realpath(tempfile.mkdtemp())
    try:
        decoys = Decoys(folder)
        os.makedirs(decoys.workspace)
        os.mkdir(decoys.data)
        yield decoys
    finally:
        remove_scratch(folder)
