"""Properties of the path policy, on paths that need not exist."""

import os

from hypothesis import given
from hypothesis import strategies as st

from runner.rules import Rules
from runner.spec import Policy, Tree

ROOT = os.path.abspath("/no-such-root")
HOME, WORK, DATA = (
    os.path.join(ROOT, *parts) for parts in (["home"], ["home", "work"], ["home", "work", "data"])
)
SECRETS = [".env", ".ENV", ".env.local", ".env.", ".ssh", ".aws", ".gnupg", ".netrc", ".npmrc", ".pypirc"]
plain = st.lists(st.sampled_from(["a", "b.txt", "env", "work", "é", "x.env", "a b", "config"]), max_size=4)
anything = st.lists(
    st.sampled_from([*SECRETS, "a", ".git", "config", "work", "home", "data", "Library"]), max_size=5
)
trees = st.lists(
    st.builds(Tree, st.sampled_from([ROOT, HOME, WORK]), st.booleans(), st.booleans(), st.booleans())
)


def allowed(granted, path, write):
    policy = Policy(WORK, HOME, granted, hidden=[DATA])
    return Rules(policy, os.path.join(DATA, "scratch")).refusal(path, write) is None


@given(plain, st.booleans())
def test_plain_names_follow_the_grant(names, writable):
    path, granted = os.path.join(WORK, *names), [Tree(WORK, writable, named=False)]
    assert allowed(granted, path, write=False)
    assert allowed(granted, path, write=True) == writable


@given(plain, st.sampled_from(["work2", "wor", "other"]), st.booleans())
def test_a_neighbour_with_a_like_name_is_outside(names, neighbour, write):
    assert not allowed([Tree(WORK, True)], os.path.join(HOME, neighbour, *names), write)


@given(trees, plain, st.sampled_from([*SECRETS, os.path.join(".git", "config")]), plain, st.booleans())
def test_no_grant_above_a_secret_opens_it(granted, before, secret, after, write):
    after = [] if secret.endswith("config") else after
    assert not allowed(granted, os.path.join(WORK, *before, secret, *after), write)


@given(plain, st.sampled_from(SECRETS), st.booleans())
def test_a_grant_that_names_a_secret_opens_it_alone(before, secret, write):
    path = os.path.join(WORK, *before, secret)
    granted = [Tree(WORK, True), Tree(path, write)]
    assert allowed(granted, path, write)
    assert not allowed(granted, os.path.join(WORK, *before, ".git-credentials"), write)


@given(trees, plain, st.sampled_from([".git", ".bashrc", ".env.example"]), plain)
def test_dot_entries_are_never_writable(granted, before, dotted, after):
    assert not allowed(granted, os.path.join(WORK, *before, dotted, *after), write=True)


@given(trees, st.sampled_from([".config", "AppData", "Library"]), plain)
def test_settings_in_the_home_folder_are_unreadable(granted, name, after):
    assert not allowed(granted, os.path.join(HOME, name, *after), write=False)


@given(trees, plain, st.booleans())
def test_stored_data_is_closed_even_to_a_grant_that_names_it(granted, names, write):
    path = os.path.join(DATA, *names)
    assert not allowed([*granted, Tree(path, True)], path, write)


@given(trees, trees, anything)
def test_writing_implies_reading_and_more_grants_take_nothing_away(granted, more, names):
    path = os.path.join(ROOT, *names)
    assert allowed(granted, path, write=True) <= allowed(granted, path, write=False)
    assert allowed(granted, path, write=False) <= allowed(granted + more, path, write=False)
