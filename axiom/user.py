"""The person behind a command, as the layers below the interfaces see them."""

from axiom.contracts import Call


class User:
    """Nobody: shown nothing, and every answer is no. Each interface overrides what it can do."""

    #: Whether questions reach a person. Where they do not, messages name the option to pass instead.
    present = False

    def approve(self, call: Call) -> bool:
        """May this call, which is not on the safe list, run?"""
        return False

    def confirm(self, question: str) -> bool:
        """Axiom's own question, such as whether to trust an agent or download a model."""
        return False

    def skill_asks(self, skill: str, question: str) -> bool:
        """A skill's `api.confirm`. The text is untrusted and must not pass for Axiom's own."""
        return False

    def skill_says(self, skill: str, text: str) -> None:
        """A skill's `api.log`. The text is untrusted."""

    def notice(self, text: str) -> None:
        """Something worth knowing that needs no answer."""

    def progress(self, label: str, done: int, total: int) -> None:
        """Bytes done of a long job; `done == total` ends it."""


NOBODY = User()
