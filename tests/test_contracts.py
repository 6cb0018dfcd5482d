"""What `axiom` exports."""

import subprocess
import sys

import pytest

import axiom


def test_importing_axiom_loads_nothing_else():
    code = "import sys; before = {*sys.modules}; import axiom; print(*{*sys.modules} - before)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["axiom"]
    assert all(getattr(axiom, name).__name__ == name for name in axiom.__all__)


def test_tools_are_structural_and_their_metadata_optional():
    class Tool:
        name = "tool"

        def execute(self): ...

    assert isinstance(Tool(), axiom.AXMTool) and not isinstance(len, axiom.AXMTool)
    assert axiom.tool_metadata(Tool()) == axiom.ToolMetadata(False, None, frozenset())
    Tool.expose_directly, Tool.domain, Tool.tags = 1, "text", "words"
    assert axiom.tool_metadata(Tool()) == axiom.ToolMetadata(True, "text", frozenset({"words"}))


def test_verdicts_are_frozen_and_are_not_tool_results():
    feedback = axiom.ValidationFeedback("what", "why", "how")
    failed = axiom.WitnessResult.failure(feedback, "retry")
    assert (failed.passed, failed.feedback, failed.verdict, failed.metadata) == (False, feedback, "retry", {})
    assert axiom.WitnessResult.success(metadata={"n": 1}) == axiom.WitnessResult(True, metadata={"n": 1})
    assert not isinstance(failed, axiom.ToolResult)
    for frozen, field in ((failed, "passed"), (axiom.ToolResult(False), "success")):
        with pytest.raises(AttributeError):
            setattr(frozen, field, True)
