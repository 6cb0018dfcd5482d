"""Tools and skills as the nodes of a graph. Scheduling, retries and state are the graph library's."""

import inspect
import os
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from axiom.calls.hosted.run import entry, plain
from axiom.calls.outcome import Outcome
from axiom.calls.shaped import as_result
from axiom.calls.skills import Skills, direct
from axiom.contracts import ToolResult
from axiom.errors import AxiomError
from axiom.library.lookup import open_skill
from axiom.text import did_you_mean

_substitutes: ContextVar[Mapping[str, object]] = ContextVar("axiom_substitutes")


class ToolNodeError(AxiomError, RuntimeError):
    """A node's tool was not found, failed, or did not give an output that the node returns."""


@contextmanager
def override_tools(tools: Mapping[str, object]) -> Iterator[None]:
    """Within the block, nodes call these substitutes in place of the tools of their names.

    A substitute is a class, instance or function of the caller's own, so it runs here, with no sandbox.
    """
    token = _substitutes.set({**_substitutes.get({}), **tools})
    try:
        yield
    finally:
        _substitutes.reset(token)


def tool_node(
    name: str,
    *,
    args: Mapping[str, str] | None = None,
    returns: Mapping[str, str] | None = None,
    allow_failure_data: bool = False,
    cwd: str | os.PathLike[str] | None = None,
    trust: bool = False,
    grant: str | Iterable[str] = (),
    unconfined: bool = False,
) -> "ToolNode":
    """A function from a payload to a dict, which calls an installed tool or an AGENT/SKILL.

    `args` maps a parameter to its key in the payload; other parameters are taken by their own names.
    `returns` maps each key of the output to "text" or to a key of the result's data. The last four options
    are those of `open_agent`. Nothing is looked up until the first call.
    """
    grants = [grant] if isinstance(grant, str) else list(grant)
    options = {"cwd": cwd, "trust": trust, "grant": grants, "unconfined": unconfined}
    return ToolNode(name, dict(args or {}), dict(returns or {}), allow_failure_data, options)


class ToolNode:
    """Safe to call from threads. A pickled copy starts a worker of its own, which ends when the copy does."""

    def __init__(
        self,
        name: str,
        args: dict[str, str],
        returns: dict[str, str],
        allow_failure_data: bool,
        options: dict[str, Any],
    ) -> None:
        # Graph libraries label a step by this.
        self.__name__ = name
        self._args = args
        self._returns = returns
        self._allow_failure_data = allow_failure_data
        self._options = options
        self._lock = threading.Lock()
        self._opened: _Opened | None = None

    def __call__(self, payload: Mapping[str, Any]) -> dict[str, Any]:
        substitutes = _substitutes.get({})
        if self.__name__ in substitutes:
            return self._outputs(self._call_substitute(substitutes[self.__name__], payload))
        opened = self._open()
        given = self._arguments(payload, opened.parameters)
        return self._outputs(opened.skills.call(opened.name, given, approve=direct).result())

    def __reduce__(self) -> tuple[Any, ...]:
        return ToolNode, (self.__name__, self._args, self._returns, self._allow_failure_data, self._options)

    def __repr__(self) -> str:
        return f"tool_node({self.__name__!r})"

    def _open(self) -> "_Opened":
        with self._lock:
            # A node outlives a change of folder, and must not go on working in the old one.
            if self._opened is None or self._opened.started_in != os.getcwd():
                try:
                    self._opened = _Opened(*open_skill(self.__name__, **self._options), self._args)
                except AxiomError as error:
                    raise ToolNodeError(str(error)) from None
            return self._opened

    def _arguments(self, payload: Mapping[str, Any], parameters: Iterable[str] | None) -> dict[str, Any]:
        """A key that feeds one parameter through `args` does not also feed the parameter of its name."""
        taken = {*self._args, *self._args.values()}
        names = payload if parameters is None else parameters
        keys = {name: name for name in names if name not in taken} | self._args
        return {name: payload[key] for name, key in keys.items() if key in payload}

    def _call_substitute(self, substitute: object, payload: Mapping[str, Any]) -> ToolResult:
        try:
            _, function = entry(substitute)
            value = function(**self._arguments(payload, _parameters(function)))
            if inspect.iscoroutine(value):
                import asyncio

                value = asyncio.run(value)
            value = plain(value)
        except Exception as error:
            raise ToolNodeError(f"The substitute for {self.__name__} failed: {error!r}") from error
        fields = value if isinstance(value, dict) else {}
        if fields.get("status") == "failed":
            return Outcome(self.__name__, {}, "failed", value, fields.get("reason")).result()
        return as_result(fields) or Outcome(self.__name__, {}, "complete", value).result()

    def _outputs(self, result: ToolResult) -> dict[str, Any]:
        offered = result.data if result.text is None else {**result.data, "text": result.text}
        missing = [source for source in self._returns.values() if source not in offered]
        # A failure that brought nothing is never evidence, even where failures are data.
        if not result.success and (missing or not offered or not self._allow_failure_data):
            raise ToolNodeError(f"{self.__name__} failed: {result.error}")
        if missing:
            has = ", ".join(list(offered)[:30]) or "nothing"
            raise ToolNodeError(f"{self.__name__} gave no {missing[0]!r} to return. It gave: {has}.")
        return {key: offered[source] for key, source in self._returns.items()}


class _Opened:
    """Its worker ends once neither the node nor a call in progress holds it."""

    def __init__(self, skills: Skills, name: str, mapped: Iterable[str]) -> None:
        self.skills = skills
        self.name = name
        self.started_in = os.getcwd()
        signature = skills.signature(name)
        self.parameters = None if signature.is_open else [each.name for each in signature.args]
        weakref.finalize(self, skills.close)
        for parameter in mapped if self.parameters is not None else ():
            if parameter not in (known := self.parameters or []):
                hint = did_you_mean(parameter, known) or f" It has: {', '.join(known) or 'none'}."
                raise AxiomError(f"args names {parameter!r}, but {name} has no such parameter.{hint}")


def _parameters(function: Callable[..., Any]) -> list[str] | None:
    """None where it takes any."""
    parameters = inspect.signature(function).parameters
    return None if any(each.kind is each.VAR_KEYWORD for each in parameters.values()) else list(parameters)
