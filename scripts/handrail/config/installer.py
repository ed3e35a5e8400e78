"""Installs libraries into the state folder: PyYAML for the config, and the CLI's own. A project cannot steer it."""

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from urllib.parse import unquote

from handrail.config import Config, config_folders, load, yaml_reader
from handrail.core import files, process
from handrail.core.events import Event, Response
from handrail.core.paths import find_repository, home_folder, is_within, state_path
from handrail.core.redact import redact
from handrail.core.session import Session
from handrail.core.text import printable
from handrail.core.worktrees import checkouts

SWITCH = "HANDRAIL_NO_INSTALL"
PYYAML = "PyYAML>=6,<7"
SECONDS = 45
# A project's settings can set any variable, so the installer gets only these. The first say where the user's own pip
# and uv settings are, or are needed to start a program on Windows. The others say how the user reaches an index.
_FOLDER_VARIABLES = ("HOME", "XDG_CONFIG_HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "SYSTEMROOT", "TEMP")
_INDEX_VARIABLES = (
    *("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_NO_INDEX", "PIP_FIND_LINKS", "PIP_TRUSTED_HOST", "PIP_CONFIG_FILE"),
    *("PIP_CERT", "PIP_PROXY", "UV_INDEX_URL", "UV_DEFAULT_INDEX", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"),
    *("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"),
)
# The files by which a repository sets variables: through the host, or through the shell that started the host.
_VARIABLE_FILES = (".claude/settings.json", ".claude/settings.local.json", ".envrc", ".env", "mise.toml", ".mise.toml")
_PIP_OPTIONS = ("--quiet", "--no-input", "--no-user", "--disable-pip-version-check", "--retries=1")


class InstallError(Exception):
    """The message says why, in one line."""


def folder() -> str:
    """Each version of Python has its own, since a library's latest release may not run on an older one."""
    return state_path("libraries", f"python{sys.version_info.major}.{sys.version_info.minor}")


@contextlib.contextmanager
def lock() -> Iterator[None]:
    """Held while looking for a library and installing it, which parallel hooks and commands may all set out to do."""
    try:
        with files.Lock(state_path("libraries.lock")):
            yield
    except OSError as error:
        cure = "Set HANDRAIL_HOME to a folder of yours"
        raise InstallError(f"cannot write to {state_path()}: {error.strerror}. {cure}") from None


def provide_reader(event: Event) -> tuple[Config, Response]:
    """For the start of a session whose config nothing can read: the config after installing PyYAML, and the news."""
    news, failure = "", "the installed one does not load"
    try:
        with lock():
            if load(event.project, fresh=True).lacks_reader:
                if not Session(event.session_id).first_time("install PyYAML"):
                    raise InstallError("it failed earlier in this session")
                install([PYYAML], event.project, SECONDS)
                news = f"handrail: installed PyYAML into {folder()} to read the config. {SWITCH}=1 forbids this."
    except InstallError as error:
        failure = str(error)
    config = load(event.project, fresh=True)
    if not config.lacks_reader:
        return config, Response(message=news)
    advice = " ".join(config.problems)
    context = f"handrail cannot read its config, so the project's rules may be off. Tell the user. {advice}"
    return config, Response(message=f"handrail: PyYAML was not installed: {failure}.", context=context)


def lend_pyyaml() -> None:
    """Give the hooks the CLI's PyYAML, which pip or pipx may have put where their `python3` does not look."""
    import yaml

    with contextlib.suppress(InstallError), lock():  # a hook that finds none says so
        if not yaml_reader.installed_folders():
            with _draft() as draft:
                shutil.copytree(os.path.dirname(yaml.__file__), os.path.join(draft, "yaml"))


def install(requirements: Sequence[str], project: str, seconds: float) -> None:
    """Replace what `folder` holds with these libraries. Raises InstallError."""
    if os.environ.get(SWITCH, "0") not in ("", "0"):
        raise InstallError(f"{SWITCH} forbids it")
    environment, python = _beyond_reach_of(project)
    with _draft() as draft:
        _run_installer(requirements, draft, python, environment, seconds)


@contextlib.contextmanager
def _draft() -> Iterator[str]:
    """A place that becomes `folder` once it is complete, so that half an installation is never used."""
    with tempfile.TemporaryDirectory(dir=state_path()) as scratch:
        draft = os.path.join(scratch, "libraries")
        yield draft
        files.make_folder(os.path.dirname(folder()))
        if os.path.lexists(folder()):
            os.rename(folder(), os.path.join(scratch, "old"))
        os.rename(draft, folder())


def _beyond_reach_of(project: str) -> tuple[dict[str, str], str]:
    """An environment and an interpreter of which nothing lies in the project's repository."""
    tops = [top for top in checkouts(find_repository(project) or project) if not is_within(_account_home(), top)]

    def is_outside(path: str) -> bool:
        routes = (os.path.normpath(path), os.path.realpath(path))
        return os.path.isabs(path) and not any(is_within(route, top) for route in routes for top in tops)

    environment = {name: os.environ[name] for name in _FOLDER_VARIABLES if is_outside(os.environ.get(name, ""))}
    if not _repository_may_choose_index(project, tops):
        environment.update({name: os.environ[name] for name in _INDEX_VARIABLES if name in os.environ})
    environment["PATH"] = os.pathsep.join(filter(is_outside, os.get_exec_path()))
    # A virtual environment has a pip.conf and packages of its own, so take the interpreter that it was made from.
    base = os.path.realpath(getattr(sys, "_base_executable", sys.executable))
    python = base if is_outside(base) else shutil.which("python3", path=environment["PATH"])
    if not python:
        raise InstallError("there is no Python outside the project")
    return environment, python


def _repository_may_choose_index(project: str, tops: list[str]) -> bool:
    """Whether one of its files names such a variable, or one of those has a value that leads into it."""
    values = [os.environ.get(name, "") for name in _INDEX_VARIABLES]
    words = [word.removeprefix("file://") for value in values for word in [value, *value.split()]]
    if any(is_within(os.path.realpath(unquote(path)), top) for path in filter(os.path.isabs, words) for top in tops):
        return True
    paths = [os.path.join(folder, name) for folder in config_folders(project) for name in _VARIABLE_FILES]
    texts = [files.read(path).decode(errors="replace").upper() for path in filter(os.path.isfile, paths)]
    # JSON can spell a name with escapes.
    return any("\\U" in text or name.upper() in text for text in texts for name in _INDEX_VARIABLES)


def _account_home() -> str:
    """A project that contains the home folder is the user's own. The variable HOME is no proof of that."""
    if sys.platform == "win32":
        return os.path.expanduser("~")
    import pwd

    try:
        return os.path.realpath(pwd.getpwuid(os.getuid()).pw_dir)
    except KeyError:  # a container may run under an id that has no account
        return home_folder()


def _run_installer(
    requirements: Sequence[str], target: str, python: str, env: Mapping[str, str], seconds: float
) -> None:
    """Put libraries for `python` into the folder `target`, whose parent is a scratch folder. Raises InstallError."""
    deadline = time.monotonic() + seconds
    env = {**env, "PIP_REQUIRE_VIRTUALENV": "0"}

    def run(*command: str) -> subprocess.CompletedProcess[bytes]:
        # Installers look for settings and modules in the working folder, and uv also in those above it.
        root = os.path.abspath(os.sep)
        return process.run(command, cwd=root, env=env, timeout=deadline - time.monotonic(), merge_stderr=True)

    installers = _installers(python, env.get("PATH", ""), f"{target}-venv")
    try:
        command = next((command for check, command in installers if run(*check).returncode == 0), None)
        if command is None:
            raise InstallError("there is no pip, uv or ensurepip. On Debian and Ubuntu: apt install python3-pip")
        done = run(*command, "--target", target, *requirements)
    except subprocess.TimeoutExpired:
        raise InstallError(f"it took more than {seconds:g} s") from None
    except OSError as error:
        raise InstallError(f"{error.filename} could not be started: {error.strerror}") from None
    if done.returncode:
        said = " ".join(done.stdout.decode(errors="replace").strip().splitlines()[-2:])
        raise InstallError(f"the installer said: {printable(redact(said), 400)}")


def _installers(python: str, path: str, scratch: str) -> Iterator[tuple[list[str], list[str]]]:
    """Each as a command that succeeds if it is available, and the command that installs."""
    pip = [python, "-E", "-m", "pip"]
    yield [*pip, "--version"], [*pip, "install", *_PIP_OPTIONS]
    if uv := shutil.which("uv", path=path):
        yield [uv, "--version"], [uv, "pip", "install", "--quiet", "--python", python]
    inside = os.path.join(scratch, "Scripts" if sys.platform == "win32" else "bin", "python")
    yield [python, "-E", "-m", "venv", scratch], [inside, "-E", "-m", "pip", "install", *_PIP_OPTIONS]
