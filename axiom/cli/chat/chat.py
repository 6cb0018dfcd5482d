"""The chat's loop and its commands."""

import re
import shlex
import time
from collections.abc import Callable, Sequence

from rich.text import Text

from axiom.agents.agent import Agent
from axiom.calls.skills import Skills, approver
from axiom.calls.undo import undo
from axiom.cli.chat.lines import Lines
from axiom.cli.chat.view import View
from axiom.cli.options import check_allowed
from axiom.cli.terminal import barred
from axiom.conversation import history
from axiom.conversation.loop import Conversation
from axiom.errors import AxiomError
from axiom.models.client import Model
from axiom.text import did_you_mean, one_line

COMMANDS = {
    "help": "Show this list.",
    "exit": "Leave. The conversation is kept.",
    "forget": "Erase this conversation.",
    "new": "Start another conversation, and keep this one.",
    "skills": "List the skills, and which of them ask first.",
    "undo": "Put back the files that the last changing call changed.",
    "reload": "Load the agent again, after you changed or compiled it.",
    "thoughts": "Show the model's reasoning in the last turn.",
}
BARE = ("help", "exit", "forget")
#: After a longer pause the model is looked up again, since its server may have unloaded it or gone.
IDLE_SECONDS = 60
RECAP = 400


class Chat:
    def __init__(
        self,
        view: View,
        *,
        load: Callable[[str], Agent],
        connect: Callable[[str], Model],
        allow: Sequence[str],
        yes: bool,
        ref: str,
        cwd: str | None,
        session: str | None,
    ) -> None:
        self._view = view
        self._load = load
        self._connect = connect
        self._approve = approver(view, allow, yes)
        self._allow = allow
        self._yes = yes
        self._ref = ref
        self._cwd = cwd
        self._skills = Skills(load(ref), cwd=cwd, user=view)
        check_allowed(allow, self._agent.manifest.skills, f"{ref} has no such skill")
        self._model: Model | None = None
        self._conversation: Conversation | None = None
        self._used = 0.0
        self._is_named = session is not None
        self._open(history.current_chat(self._agent.key) if session is None else session)

    @property
    def _agent(self) -> Agent:
        return self._skills.agent

    def run(self) -> int:
        """Talk until the user leaves. A script that pipes its messages in gets 1 if any of them failed."""
        self._skills.warm()
        with self._view.working("Getting the model ready"):
            self._ready()
        if self._view.present:
            self._greet()
        failed = False
        while True:
            line = ""
            try:
                line = self._lines.read()
                self._handle(line)
            except EOFError:
                return int(failed and not self._view.present)
            except KeyboardInterrupt:
                if not self._view.present:
                    raise
                self._view.say("Cancelled." if line else "To leave, type exit or press Ctrl+D.", "dim")
            except AxiomError as error:
                failed = True
                self._view.say(f"axiom: {error}", "red")
            if line and self._view.present:
                self._view.say("")

    def close(self) -> None:
        self._skills.close()
        self._disconnect()

    def _open(self, session: str) -> None:
        self._transcript = history.open_session(self._agent.key, session)
        self._session = session
        self._conversation = None
        self._view.thoughts.clear()
        said = [message["content"] for message in self._transcript.messages if message["role"] == "user"]
        self._lines = Lines(self._view.present, said, COMMANDS)

    def _ready(self) -> Conversation:
        if self._model is None or time.time() - self._used > IDLE_SECONDS:
            self._disconnect()
            self._model = self._connect(self._agent.manifest.model.name)
            self._used = time.time()
        if self._conversation is None:
            self._conversation = Conversation(self._skills, self._model, self._transcript, user=self._view)
        return self._conversation

    def _disconnect(self) -> None:
        model, self._model, self._conversation = self._model, None, None
        if model:
            model.close()

    def _greet(self) -> None:
        view, messages = self._view, self._transcript.messages
        where = f" on {self._model and self._model.name}, in {self._skills.workspace}"
        view.say(Text.assemble((one_line(self._agent.name), "bold"), one_line(where)))
        view.say("Type help for the commands, or exit to leave.", "dim")
        if asked := [message for message in messages if message["role"] == "user"]:
            turns = f"{len(asked):,} turn{'s' * (len(asked) > 1)}"
            view.say(f"Resuming {self._session!r} ({turns}; /new starts afresh). It ended with:", "dim")
            for who, message in (("you: ", asked[-1]), ("agent: ", messages[-1])):
                text = " ".join(message["content"].split())
                view.notice(barred(who, text[:RECAP] + "…" * (len(text) > RECAP)))
        view.say("")

    def _handle(self, line: str) -> None:
        # One word only, so that a message may start with a path.
        if line.lower() in BARE or re.fullmatch(r"/[A-Za-z]+", line):
            name = line.lower().removeprefix("/")
            if name not in COMMANDS:
                hint = did_you_mean(line, [f"/{known}" for known in COMMANDS])
                raise AxiomError(f"There is no command {line}.{hint} /help lists them.")
            getattr(self, f"_do_{name}")()
        elif line:
            self._turn(line)

    def _turn(self, prompt: str) -> None:
        self._view.thoughts.clear()
        with self._view.working("Waiting for the model"):
            conversation, self._used = self._ready(), 0.0
            answer = conversation.ask(prompt, approve=self._approve, on_event=self._view.show)
        if answer.status == "failed":
            raise AxiomError(answer.reason)
        self._used = time.time()

    def _do_help(self) -> None:
        for name, summary in COMMANDS.items():
            self._view.say(f"{name if name in BARE else '/' + name:11}{summary}")
        self._view.say("Ctrl+C cancels a turn. Alt+Enter adds a line. Up recalls earlier messages.", "dim")

    def _do_exit(self) -> None:
        raise EOFError

    def _do_forget(self) -> None:
        if not self._view.present:
            raise AxiomError("Nothing was erased: 'forget' must be confirmed, so type it at a terminal.")
        if not self._view.confirm(f"Erase the conversation {self._session!r} for good?"):
            self._view.say("Nothing was erased.")
            return
        history.erase(self._agent.key, self._session)
        self._open(self._session)
        self._view.say("Erased.")

    def _do_new(self) -> None:
        if not self._transcript.messages:
            self._view.say("This conversation is new already.")
            return
        kept = shlex.quote(self._session)
        self._open(history.new_chat(self._agent.key, make_current=not self._is_named))
        self._view.say(f"Started {self._session!r}. To return to the last one, pass --session {kept}")

    def _do_skills(self) -> None:
        manifest = self._agent.manifest
        unasked = {*(manifest.safe or ()), *self._view.always, *self._allow}
        for name, skill in manifest.skills.items():
            args = ", ".join(argument.name for argument in skill.args or ())
            note = "runs without asking" if self._yes or name in unasked else "asks first"
            self._view.say(Text.assemble((one_line(name), "bold"), one_line(f"({args}) "), (note, "dim")))
            if skill.desc:
                self._view.notice(barred("", skill.desc))
        if not manifest.skills:
            self._view.say("This agent has no skills.")

    def _do_undo(self) -> None:
        for line in undo(self._skills.workspace):
            self._view.say(one_line(line))

    def _do_reload(self) -> None:
        # Loaded first, so that a mistake in the new version leaves the old one running.
        old, self._skills = self._skills, Skills(self._load(self._ref), cwd=self._cwd, user=self._view)
        old.close()
        self._disconnect()
        # A yes was given to the old code.
        self._view.always.clear()
        self._view.say(one_line(f"Reloaded {self._agent.name} {self._agent.manifest.version}."))

    def _do_thoughts(self) -> None:
        if thoughts := "".join(self._view.thoughts).strip():
            self._view.notice(barred("", thoughts))
        else:
            self._view.say("The model gave no reasoning in the last turn.")
