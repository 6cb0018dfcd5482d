"""The Seatbelt profile decides as `Rules` does. A small reader of its language stands in for macOS."""

import functools
import os
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runner.macos.profile import find_environments, profile
from runner.rules import Rules, inside
from runner.spec import Policy, Tree

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the profile is made of POSIX paths")

HOME, WORK = "/none/ho.me", '/none/ho.me/w") (ork'
DATA, AGENT, SITE = f"{WORK}/data", f"{WORK}/agent", f"{WORK}/site"
SCRATCH = f"{DATA}/scratch"
NAMES = [
    "a",
    "a\nb",
    "é",
    "x.env",
    "config",
    "run.PY",
    "agent.json",
    "Library",
    "data",
    "agent",
    "site",
    ".git",
]
NAMES += [".env", ".ENV.local", ".env.example", ".env.examples", ".ssh", ".npmrc.", ".other"]
names = st.lists(st.sampled_from(NAMES), max_size=3)
roots = st.sampled_from(["/", HOME, WORK, DATA, f"{DATA}/a", AGENT, SITE, f"{WORK}/.env", f"{WORK}/.git"])
trees = st.lists(st.builds(Tree, roots, st.booleans(), st.booleans(), st.booleans()), max_size=3)


def policy_with(granted, **more):
    return Policy(WORK, HOME, granted, runtime=[SITE], hidden=[DATA], sources=[AGENT], **more)


@functools.cache
def parse(text):
    stack = [[]]
    for token in re.findall(r'"[^"]*"|[()]|[^\s()]+', re.sub(r"(?m)^;.*", "", text)):
        if token == "(":
            stack.append([])
        elif token == ")":
            done = stack.pop()
            stack[-1].append(done)
        else:
            stack[-1].append(token)
    (forms,) = stack
    return forms


def allows(made, operation, path):
    """The last rule that matches decides."""
    text, parameters = made

    def value(form):
        if isinstance(form, str):
            return form.strip('"')
        args = [value(part) for part in form[1:]]
        return {
            "param": lambda: parameters[args[0]],
            "regex-quote": lambda: re.escape(args[0]),
            "string-append": lambda: "".join(args),
            "regex": lambda: re.search(args[0].replace("$", r"\Z"), path) is not None,
            "literal": lambda: path == args[0],
            "subpath": lambda: inside(path, args[0]),
            "vnode-type": lambda: False,
            "require-all": lambda: all(args),
            "require-any": lambda: any(args),
            "require-not": lambda: not args[0],
        }[form[0]]()

    for verb, *parts in reversed(parse(text)):
        operations = [part for part in parts if isinstance(part, str)]
        filters = parts[len(operations) :]
        named = any(
            each in ("default", operation) or (operation.startswith(each[:-1]) and each[-1] == "*")
            for each in operations
        )
        if named and (not filters or any(map(value, filters))):
            return verb == "allow"
    raise AssertionError("no default")


@settings(max_examples=400)
@given(trees, st.booleans(), st.lists(st.tuples(roots, names), min_size=5, max_size=5))
def test_the_profile_agrees_with_the_rules(granted, subprocess, places):
    policy = policy_with(granted, subprocess=subprocess)
    made, rules = profile(policy, SCRATCH), Rules(policy, SCRATCH)
    for path in {os.path.join(root, *below) for root, below in places} - {"/"}:
        for operation, write in (("file-read-data", False), ("file-write-data", True)):
            by_profile, by_rules = allows(made, operation, path), rules.refusal(path, write) is None
            # The one difference: the profile closes a folder named like the example file.
            assert by_profile == by_rules or (by_rules and "/.env.example/" in path), (path, operation)


@given(trees)
def test_no_path_is_in_the_text(granted):
    text, parameters = profile(policy_with(granted), SCRATCH, [f"{WORK}/venv"])
    assert "none" not in text and "\\" not in text
    assert set(re.findall(r'\(param "(\w+)"\)', text)) == set(parameters)


@pytest.mark.parametrize(
    ("operation", "below", "expected"),
    [
        ("file-write-data", "/a/b", True),
        ("file-write-data", "/.cache/b", True),
        ("file-write-unlink", "", False),
        ("file-read-data", "/moved/.env", False),
        ("file-write-data", "/moved/.git/hooks/x", False),
        ("file-read-data", "/moved/.git/config", False),
    ],
)
def test_a_folder_moved_to_scratch_stays_protected(operation, below, expected):
    assert allows(profile(policy_with([]), SCRATCH), operation, SCRATCH + below) == expected


def test_environments_are_unwritable_and_cannot_be_carried_off(tmp_path):
    (tmp_path / "app/venv").mkdir(parents=True)
    (tmp_path / "app/venv/pyvenv.cfg").touch()
    policy = Policy(str(tmp_path), HOME, [Tree(str(tmp_path), True, named=False)])
    made = profile(policy, SCRATCH, find_environments(policy))
    assert allows(made, "file-read-data", f"{tmp_path}/app/venv/x")
    assert not allows(made, "file-write-data", f"{tmp_path}/app/venv/x")
    assert not allows(made, "file-write-unlink", f"{tmp_path}/app")
    assert allows(made, "file-write-unlink", f"{tmp_path}/app/x")


@pytest.mark.parametrize("granted", [False, True])
def test_programs_and_the_network_need_their_grants(granted):
    made = profile(policy_with([], subprocess=granted, network=granted), SCRATCH)
    assert allows(made, "process-fork", "") == allows(made, "process-exec", "/bin/sh") == granted
    assert ("network-outbound" in made[0]) == ("SYS_setsid" in made[0]) == granted
    assert not allows(made, "file-link", SCRATCH + "/a")
