"""Serving an offer over standard input and output, to clients of every protocol revision."""

import asyncio
import secrets
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import mcp.types as types
import msgspec
from mcp import MCPError
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

from axiom.calls.shaped import explanation
from axiom.calls.skills import Approve
from axiom.contracts import Call, ToolResult
from axiom.errors import AxiomError
from axiom.mcp.exchange import Exchange
from axiom.mcp.offers import Offer
from axiom.version import __version__

#: Calls at once; more wait their turn.
MAX_CALLS = 256
#: Calls that wait for the client to come back with an answer; the oldest beyond these is dropped.
MAX_WAITING = 64

#: A form with no fields: accepting it is the yes.
_YES_OR_NO: dict[str, Any] = {"type": "object", "properties": {}}
_QUESTION = "confirm"


def serve(offer: Offer, name: str, allowed: Approve, describe: Callable[[Call], str]) -> None:
    """Until the client closes standard input. `describe` words a call for the user who must approve it."""
    asyncio.run(_Handlers(offer, allowed, describe).run(name))


class _Handlers:
    def __init__(self, offer: Offer, allowed: Approve, describe: Callable[[Call], str]) -> None:
        self._offer = offer
        self._allowed = allowed
        self._describe = describe
        self._threads = ThreadPoolExecutor(MAX_CALLS)
        self._waiting: dict[str, tuple[types.CallToolRequestParams, Exchange]] = {}

    async def run(self, name: str) -> None:
        server = Server(name, version=__version__, on_list_tools=self._list, on_call_tool=self._call)
        try:
            async with stdio_server() as (incoming, outgoing):
                await server.run(incoming, outgoing, server.create_initialization_options())
        finally:
            for _, exchange in self._waiting.values():
                exchange.cancel()
            self._threads.shutdown(cancel_futures=True)

    async def _list(self, context: ServerRequestContext[Any], params: object) -> types.ListToolsResult:
        return types.ListToolsResult.model_validate({"tools": await asyncio.to_thread(self._offer.listing)})

    async def _call(
        self, context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        exchange = self._resume(params) or Exchange(
            partial(self._work, params), _can_ask(context), self._threads
        )
        try:
            while isinstance(event := await exchange.next(), str):
                if context.protocol_version in MODERN_PROTOCOL_VERSIONS:
                    return self._suspend(params, exchange, event)
                try:
                    reply = await context.session.elicit_form(event, _YES_OR_NO, context.request_id)
                    exchange.answer(reply.action == "accept")
                except (MCPError, ValueError):
                    exchange.can_ask = False
                    exchange.answer(False)
        except BaseException:
            exchange.cancel()
            raise
        return _result(event)

    def _suspend(
        self, params: types.CallToolRequestParams, exchange: Exchange, question: str
    ) -> types.InputRequiredResult:
        """From 2026-07-28 a server sends no requests: the client repeats its own, with the answer."""
        if len(self._waiting) >= MAX_WAITING:
            self._waiting.pop(next(iter(self._waiting)))[1].cancel()
        token = secrets.token_urlsafe()
        self._waiting[token] = params, exchange
        form = types.ElicitRequestFormParams(message=question, requested_schema=_YES_OR_NO)
        return types.InputRequiredResult(
            input_requests={_QUESTION: types.ElicitRequest(params=form)}, request_state=token
        )

    def _resume(self, params: types.CallToolRequestParams) -> Exchange | None:
        """An answer counts once, and only for the call that was shown. Any other starts afresh."""
        if params.request_state not in self._waiting:
            return None
        asked, exchange = self._waiting.pop(params.request_state)
        if (asked.name, asked.arguments or {}) != (params.name, params.arguments or {}):
            exchange.cancel()
            return None
        reply = (params.input_responses or {}).get(_QUESTION)
        exchange.answer(isinstance(reply, types.ElicitResult) and reply.action == "accept")
        return exchange

    def _work(self, params: types.CallToolRequestParams, exchange: Exchange) -> ToolResult:
        try:
            target = self._offer.resolve(params.name, params.arguments or {})
        except AxiomError as error:
            return ToolResult(False, error=str(error))
        if isinstance(target, ToolResult):
            return target

        def approve(call: Call) -> bool:
            return self._allowed(call) or exchange.ask(f"Run {self._describe(call)}?")

        skills, name, args = target
        outcome = skills.call(name, args, approve=approve, cancel=exchange.cancelled)
        result = outcome.result()
        if outcome.status == "denied" and not exchange.can_ask:
            reason = f"{name} needs approval, and this client cannot ask its user, so it did not run."
            result = ToolResult(False, error=reason, hint=f"Start the server with --allow {name}.")
        elif outcome.status == "denied":
            # The reader is a model, which should not be told how to get round a no.
            result = ToolResult(False, error=outcome.reason)
        elif (skill := skills.agent.manifest.skills.get(name)) and not skill.return_content_to_model:
            result = ToolResult(result.success, {"status": outcome.status}, result.error)
        return result


def _can_ask(context: ServerRequestContext[Any]) -> bool:
    capabilities = context.session.client_capabilities
    modes = capabilities.elicitation if capabilities else None
    # Before there were modes, an empty object meant forms.
    return modes is not None and (modes.form is not None or modes.url is None)


def _result(result: ToolResult) -> types.CallToolResult:
    if not result.success:
        text = explanation(result)
    elif result.text is None:
        text = msgspec.json.encode(result.data).decode()
    else:
        text = result.text
    return types.CallToolResult(
        content=[types.TextContent(type="text", text=text)],
        structured_content=result.data,
        is_error=not result.success,
    )
