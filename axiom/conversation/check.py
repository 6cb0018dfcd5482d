"""Whether a call serves the request. Small models call a tool whenever they have one."""

from axiom.conversation.meaning import Proposal
from axiom.conversation.speaker import Speaker, said
from axiom.conversation.toolbox import wire_name
from axiom.models.chat import ModelError


def serves(speaker: Speaker, proposal: Proposal) -> bool:
    """Only a clear no withholds a call."""
    question = f"Is the tool {wire_name(proposal.skill)} of use for my request? Answer yes or no."
    try:
        reply = speaker.send([said(question)], tools=True, temperature=0, max_tokens=1)
    except ModelError:
        return True
    return reply.content.strip().lower() != "no"
