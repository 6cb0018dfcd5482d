"""Install or upgrade Axiom for this user, then pass any arguments to it. Start it through `install`.

Stdin and stdout are left alone, because they belong to the `axiom` command that follows.
"""

import importlib.util
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent
WINDOWS = sys.platform == "win32"
COMMAND = "axiom.exe" if WINDOWS else "axiom"
PIP_OPTIONS = ("--quiet", "--compile", "--no-user", "--no-input", "--disable-pip-version-check")


class Failed(Exception):
    pass


def main(args: list[str]) -> int:
    data = os.environ.get("LOCALAPPDATA" if WINDOWS else "XDG_DATA_HOME") or Path.home() / ".local" / "share"
    # Beside Axiom's stored data and not in it, since skills may read their Python but never that data.
    environment = Path(data, "axiom-agents").absolute()
    programs = environment / ("Scripts" if WINDOWS else "bin")
    python = programs / ("python.exe" if WINDOWS else "python")
    say(f"Installing Axiom into {environment} ...")
    if not (python.exists() and run(python, "-I", "-c", "import pip", quiet=True)):
        create(environment)
    if not run(python, "-I", "-m", "pip", "install", *PIP_OPTIONS, ".[mcp]"):
        raise Failed("pip could not install Axiom. Mend what it reports above, then run this again.")
    is_published = publish(programs / COMMAND, environment)
    if not args:
        return 0 if is_published else 1
    if not WINDOWS:
        os.execv(programs / COMMAND, [str(programs / COMMAND), *args])
    return subprocess.call([programs / COMMAND, *args])


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def run(*command: str | Path, quiet: bool = False) -> bool:
    output = subprocess.DEVNULL if quiet else sys.stderr
    return not subprocess.call(command, cwd=PROJECT, stdin=subprocess.DEVNULL, stdout=output, stderr=output)


def create(environment: Path) -> None:
    """Make the environment, or replace one that is half made or whose Python is gone."""
    if not importlib.util.find_spec("ensurepip"):
        package = f"python{sys.version_info.major}.{sys.version_info.minor}-venv"
        raise Failed(
            "This Python cannot make environments. "
            f"On Debian or Ubuntu, run 'sudo apt install {package}', then run this again."
        )
    if environment.exists() and any(environment.iterdir()) and not (environment / "pyvenv.cfg").exists():
        raise Failed(f"{environment} holds files that are not Axiom's. Move it away, then run this again.")
    if not run(sys.executable, "-I", "-m", "venv", "--clear", environment):
        raise Failed(f"Python could not make {environment}. Mend what it reports above, then run this again.")


def publish(program: Path, environment: Path) -> bool:
    """Put `program` on the user's PATH, unless another program has its name there."""
    searched = [Path(entry) for entry in os.get_exec_path()]
    choices = [Path.home() / ".local" / "bin", Path.home() / "bin"]
    folder = next((choice for choice in choices if choice in searched), choices[0])
    target = folder / COMMAND
    if os.path.lexists(target) and not is_ours(target, environment):
        say(f"{target} is another program, and was left alone. Start Axiom as {program}")
        return False
    folder.mkdir(parents=True, exist_ok=True)
    if WINDOWS:
        # A real program, since callers of CreateProcess do not find a .cmd file. It names its own Python.
        if not target.exists() or target.read_bytes() != program.read_bytes():
            shutil.copyfile(program, target)
    elif not target.is_symlink():
        target.symlink_to(program)
    if folder not in searched:
        extend_path(folder)
    found = shutil.which(COMMAND)
    if found and not is_ours(Path(found), environment):
        say(f"Installed, but here 'axiom' starts {found}. Start this one as {target}")
    else:
        say("Installed. Try: axiom --run Starter")
    return True


def is_ours(command: Path, environment: Path) -> bool:
    if WINDOWS:
        return os.fsencode(environment).lower() in command.read_bytes().lower()
    return Path(os.path.realpath(command)).is_relative_to(os.path.realpath(environment))


if sys.platform == "win32":

    def extend_path(folder: Path) -> None:
        import ctypes
        import winreg

        with winreg.CreateKey(winreg.HKEY_CURRENT_USER, "Environment") as key:
            try:
                value, kind = winreg.QueryValueEx(key, "Path")
            except FileNotFoundError:
                value, kind = "", winreg.REG_EXPAND_SZ
            if folder not in [Path(os.path.expandvars(entry)) for entry in value.split(";")]:
                winreg.SetValueEx(key, "Path", 0, kind, f"{value.rstrip(';')};{folder}".lstrip(";"))
        # WM_SETTINGCHANGE to every window, so that Explorer gives new terminals the new PATH.
        ctypes.windll.user32.SendMessageTimeoutW(0xFFFF, 0x1A, 0, "Environment", 2, 5000, None)
        say(f"{folder} is on your PATH in new terminals.")

else:

    def extend_path(folder: Path) -> None:
        home, quoted = Path.home(), shlex.quote(str(folder))
        shell = Path(os.environ.get("SHELL", "sh")).name
        line = f'export PATH={quoted}:"$PATH"'
        if shell == "fish":
            line = f"fish_add_path --path {quoted}"
            files = [Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config", "fish/conf.d/axiom.fish")]
        elif shell == "zsh":
            files = [Path(os.environ.get("ZDOTDIR") or home, ".zshrc")]
        elif shell == "bash":
            # A login shell reads only the first of these that exists, and other shells only .bashrc.
            login = [home / ".bash_profile", home / ".bash_login", home / ".profile"]
            files = [next(filter(Path.exists, login), login[-1]), home / ".bashrc"]
        else:
            files = [home / ".profile"]
        for file in files:
            try:
                file.parent.mkdir(parents=True, exist_ok=True)
                if not file.exists() or os.fsencode(line) not in file.read_bytes():
                    with file.open("ab") as profile:
                        profile.write(os.fsencode(f"\n{line}  # for axiom\n"))
                    say(f"Added {folder} to PATH in {file}.")
            except OSError as error:
                say(f"Could not change {file} ({error.strerror}). Add the line below to it yourself.")
        say(f"To use 'axiom' in this terminal, run: {line}")


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except (Failed, OSError) as error:
        sys.exit(f"install: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
