"""Axiom beside its peers, with the sandbox on. Linux only; it needs Python 3.12 (for axm) and `bwrap`.

Axiom and the peers are installed into one temporary environment, in which `_peers.py` then runs.
"""

import argparse
import os
import subprocess
import tempfile
from pathlib import Path

from uv import find_uv_bin

HERE = Path(__file__).resolve().parent
PEERS = ["llm", "pydantic-ai-slim[openai]", "pydantic-monty", "sandlock", "axm-edit", "axm-ast"]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="ask, warm, fresh, help, command or mcp (default: all)")
    parser.add_argument("--python", default="3.12", help="a version or an interpreter, for uv")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as root:
        uv, environment = find_uv_bin(), f"{root}/env"
        subprocess.run([uv, "venv", "-q", "--python", options.python, environment], check=True)
        install = [uv, "pip", "install", "-q", "--compile-bytecode", "--python", environment]
        subprocess.run([*install, f"{HERE.parents[1]}[mcp]", *PEERS], check=True)
        os.mkdir(f"{root}/work")
        measure = [f"{environment}/bin/python", HERE / "_peers.py", *options.only]
        env = {**os.environ, "AXIOM_HOME": f"{root}/home", "LLM_USER_PATH": f"{root}/llm"}
        raise SystemExit(subprocess.run(measure, cwd=f"{root}/work", env=env).returncode)
