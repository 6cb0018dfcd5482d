"""Playing one case, and saying how it failed."""

from contextlib import ExitStack
from typing import TYPE_CHECKING

from axiom.calls.skills import direct
from axiom.errors import AxiomError
from axiom.harness.cases import Case
from axiom.harness.judge import Ending, judge
from axiom.harness.patterns import Patterns
from axiom.harness.scene import Scene, Theatre
from axiom.harness.suite import Suite

if TYPE_CHECKING:
    from axiom.harness.replay import StandIn
    from axiom.models.client import Model

MAX_PROBLEMS = 30


class Player:
    """What it starts for the whole run ends when `stack` closes."""

    def __init__(self, suite: Suite, stack: ExitStack) -> None:
        self._suite = suite
        self._stack = stack
        self._theatre = Theatre(suite)
        self._patterns = Patterns(stack, suite.options.unconfined)
        self._model: Model | None = None

    def play(self, case: Case) -> None:
        """Raises `AxiomError`, with what differed and what the skills did."""
        problems: list[str] = []
        with self._theatre.scene(case, scripted=case.script is not None) as scene:
            try:
                ending = self._converse(case, scene) if case.skill is None else _call(case.skill, case, scene)
                # Nothing may change the files while they are read.
                scene.close()
                for problem in judge(case.expect, ending, scene, self._patterns):
                    problems.append(problem)
                    if len(problems) == MAX_PROBLEMS:
                        break
            except (AxiomError, OSError) as error:
                problems.append(str(error))
            if problems:
                raise AxiomError("\n".join([*problems, "", *scene.story()]).rstrip())

    def _converse(self, case: Case, scene: Scene) -> Ending:
        from axiom.conversation.loop import Conversation

        model = self._stand_in(case, scene)
        conversation = Conversation(scene, model)
        calls = []
        for prompt in case.prompts:
            answer = conversation.ask(prompt, approve=lambda call: call.skill not in case.deny)
            calls += answer.calls
            if answer.status == "failed":
                break
        # Steps that a failed turn left over would only hide why it failed.
        if answer.status == "complete" or case.script is None:
            model.finish()
        return Ending(answer.content, answer.reason, calls)

    def _stand_in(self, case: Case, scene: Scene) -> "StandIn":
        from axiom.harness.replay import Recorder, Replay, Script
        from axiom.models.connect import connect

        options = self._suite.options
        if case.script is not None:
            return Script(case.script)
        if not options.record:
            return Replay(case, scene)
        if self._model is None:
            name = self._suite.agent.manifest.model.name
            model = connect(name, chosen=options.model, base_url=options.base_url, download=options.yes)
            self._model = self._stack.enter_context(model)
        return Recorder(self._model, case, scene)


def _call(skill: str, case: Case, scene: Scene) -> Ending:
    outcome = scene.call(skill, case.args, approve=direct)
    return Ending(outcome.value, outcome.reason)
