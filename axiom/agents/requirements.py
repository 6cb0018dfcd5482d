"""The packages that an agent names. Only a name, extras, versions and markers ever reach the installer."""

import re

from axiom.agents.problems import Problem, brief
from axiom.packages import ARCHIVE

FILE = "requirements.txt"
MAX_REQUIREMENTS = 500

#: Packages whose name on PyPI is not the one that is imported.
_DISTRIBUTIONS = {
    "attr": "attrs",
    "bs4": "beautifulsoup4",
    "Crypto": "pycryptodome",
    "cv2": "opencv-python-headless",
    "dateutil": "python-dateutil",
    "discord": "discord.py",
    "dns": "dnspython",
    "docx": "python-docx",
    "dotenv": "python-dotenv",
    "fitz": "pymupdf",
    "git": "gitpython",
    "github": "pygithub",
    "googleapiclient": "google-api-python-client",
    "jwt": "pyjwt",
    "magic": "python-magic",
    "mpl_toolkits": "matplotlib",
    "OpenSSL": "pyopenssl",
    "PIL": "pillow",
    "pkg_resources": "setuptools",
    "pptx": "python-pptx",
    "psycopg2": "psycopg2-binary",
    "serial": "pyserial",
    "skimage": "scikit-image",
    "sklearn": "scikit-learn",
    "slugify": "python-slugify",
    "telegram": "python-telegram-bot",
    "websocket": "websocket-client",
    "win32api": "pywin32",
    "win32com": "pywin32",
    "yaml": "pyyaml",
    "zmq": "pyzmq",
}


def distribution(module: str) -> str:
    """The likely name on PyPI of the package that provides a top-level module."""
    return _DISTRIBUTIONS.get(module, module.strip("_").replace("_", "-"))


def name_of(requirement: str) -> str:
    """A checked requirement's name, in the form in which names are compared."""
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", requirement, maxsplit=1)[0]).lower()


def clean(text: str) -> str:
    """One requirement in its standard form. Raises ValueError, with the fix."""
    from packaging.requirements import InvalidRequirement, Requirement

    text = text.strip()
    fix = "Name a package, such as requests or pandas>=2."
    if text.startswith("-"):
        raise ValueError(f"{brief(text)} is an installer option, which an agent may not set. {fix}")
    if re.search(rf"[/\\@]|^\.|{ARCHIVE}", text, re.IGNORECASE):
        raise ValueError(f"{brief(text)} is a URL or a file, which Axiom does not install. {fix}")
    try:
        if len(text) <= 500 and text.isprintable():
            return str(Requirement(text))
    except (InvalidRequirement, RecursionError):
        pass
    raise ValueError(f"{brief(text)} is not a requirement. {fix}")


def parse(text: str) -> tuple[list[str], list[Problem]]:
    """The lines of a requirements.txt. Hashes, as lock tools write them, are skipped."""
    found, problems = [], []
    pending: list[str] = []
    for number, line in enumerate([*text.split("\n"), ""], 1):
        line = re.split(r"(?:^|\s)#", line, maxsplit=1)[0].strip()
        pending.append(line.removesuffix("\\"))
        if line.endswith("\\"):
            continue
        words = [word for word in " ".join(pending).split() if not word.startswith("--hash=")]
        try:
            found += [clean(" ".join(words))] if words else []
        except ValueError as error:
            problems.append(Problem(FILE, number - len(pending) + 1, str(error)))
        pending = []
        if len(found) + len(problems) > MAX_REQUIREMENTS:
            return [], [Problem(FILE, number, f"There are more than {MAX_REQUIREMENTS} requirements.")]
    return found, problems
