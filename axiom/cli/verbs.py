"""Axiom's own verbs. `--help` prints this table without importing any of them."""


class Verb:
    def __init__(self, flags: str, module: str, operands: str, summary: str) -> None:
        self.flags = flags.split()
        self.module = module
        self.operands = operands
        self.summary = summary


VERBS = (
    Verb("--create", "create", "[DIR]", "Write a new agent and compile it."),
    Verb("--compile -c", "compile", "NAME SOURCE", "Check a ZIP or folder and store it as NAME."),
    Verb("--run -r", "run", "AGENT", "Chat with an agent."),
    Verb("--ask -a", "ask", "AGENT PROMPT", "Ask once and print one JSON object."),
    Verb("--list -ls", "list_agents", "", "List the stored agents."),
    Verb("--show", "show", "AGENT", "Show an agent's skills and what they may do."),
    Verb("--export", "export", "AGENT [ZIP]", "Write an agent as a ZIP."),
    Verb("--remove", "remove", "NAME", "Delete a stored agent."),
    Verb("--history", "history", "[AGENT]", "List or print conversations."),
    Verb("--lsgmod -lsgmod --list-good-models", "good_models", "", "List the recommended models."),
    Verb("--list-lms -lslms", "server_models", "", "List the models that the server offers."),
    Verb("--pull", "pull", "MODEL", "Download a model."),
    Verb("--test", "test", "AGENT", "Run an agent's test cases."),
    Verb("--vet", "vet", "SOURCE...", "Examine agents that you do not trust."),
    Verb("--mcp", "mcp", "[AGENT]", "Serve skills or installed tools over MCP."),
    Verb("--undo", "undo", "", "Put back the files that the last changing call changed."),
    Verb("--add-tools", "add_tools", "PACKAGE", "Install a package that provides tools."),
    Verb("--doctor", "doctor", "", "Check the server, the model and the sandbox."),
    Verb("--version -v", "version", "", "Print the version."),
    Verb("--help -h", "help", "", "Print this list."),
)
