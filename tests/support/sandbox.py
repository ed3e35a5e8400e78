"""A throwaway user with one project, in which hooks and the CLI run as real processes."""

import json
import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

from git import Repo

from handrail.config import installer, layers
from handrail.core import files
from handrail.core.paths import file_name_for
from handrail.host.environment import CONFIG_NAME
from tests.support import ROOT, posix_only, require

# CI runs the hook tests again on a bare Python 3.9.
HOOK_PYTHON = os.environ.get("HOOK_PYTHON", sys.executable)
HOOK_SCRIPTS = ROOT / "scripts"
UNDO = "/handrail:undo"
# CI measures coverage. A hook runs without site packages, so coverage has to start it.
COVERAGE_ENV = {name: value for name, value in os.environ.items() if name.startswith("COVERAGE_")}
MEASURED = ["-m", "coverage", "run"] if "COVERAGE_FOLDER" in COVERAGE_ENV else []
HOOK_LAUNCHER = [sys.executable, "-E", *MEASURED] if MEASURED else [HOOK_PYTHON, "-ES"]
PAYLOADS = ROOT / "tests" / "payloads"
WINDOWS_VARIABLES = ("SYSTEMROOT", "PATHEXT", "COMSPEC", "OS")
GIT_ENV = {
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_AUTHOR_NAME": "user",
    "GIT_AUTHOR_EMAIL": "user@example.com",
    "GIT_COMMITTER_NAME": "user",
    "GIT_COMMITTER_EMAIL": "user@example.com",
}

needs_links = posix_only("symbolic links, unless the user has a privilege")
needs_sh = posix_only("the sh scripts of this test")


def bash():
    """The Bash that Claude Code would use."""
    git_bash = os.environ.get("MSYS_BASH", r"C:\Program Files\Git\usr\bin\bash.exe")
    return require(git_bash if sys.platform == "win32" else "bash")


class Answer:
    """A hook's output, read as the host reads it."""

    def __init__(self, done):
        self.status = done.returncode
        self.stderr = done.stderr.decode()
        self.json = json.loads(done.stdout) if done.stdout else {}
        self.specific = self.json.get("hookSpecificOutput", {})
        self.decision = self.specific.get("permissionDecision") or self.json.get("decision")
        self.reason = self.specific.get("permissionDecisionReason") or self.json.get("reason", "")
        self.context = self.specific.get("additionalContext", "")
        self.message = self.json.get("systemMessage", "")
        self.silent = (self.status, self.json, self.stderr) == (0, {}, "")

    def __repr__(self):
        return f"Answer(status={self.status}, json={self.json}, stderr={self.stderr!r})"


class Sandbox:
    def __init__(self, root):
        self.home = Path(root).resolve() / "home"
        self.project = self.home / "my project"
        self.state = self.home / ".local" / "state" / "handrail"
        self.tmp = self.home.parent / "tmp"
        self.project.mkdir(parents=True)
        self.tmp.mkdir()
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.home),
            "SHELL": "/bin/bash",
            "TMPDIR": str(self.tmp),
            "CLAUDE_PROJECT_DIR": str(self.project),
            **GIT_ENV,
        }
        if sys.platform == "win32":
            self.env.update({name: os.environ[name] for name in WINDOWS_VARIABLES})
            self.env.update(USERPROFILE=str(self.home), LOCALAPPDATA=str(self.state.parent))
            self.env.update(APPDATA=str(self.home / "AppData"), TEMP=str(self.tmp), TMP=str(self.tmp))

    def write(self, name, content=""):
        path = self.project / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def git(self, *arguments, cwd=None, check=True):
        done = subprocess.run(["git", *arguments], cwd=cwd or self.project, env=self.env, capture_output=True)
        assert not (check and done.returncode), done.stderr
        return os.fsdecode(done.stdout).strip()

    @property
    def repo(self):
        """The project's repository, made if there is none. GitPython reads it with none of handrail's code."""
        if not (self.project / ".git").exists():
            Repo.init(self.project, initial_branch="main", expand_vars=False)
        repo = Repo(self.project, expand_vars=False)
        repo.git.update_environment(**self.env)
        return repo

    def git_state(self):
        """What git holds: each ref's commit, the stashes and the index."""
        with self.repo as repo:
            stashes = [entry.newhexsha for ref in repo.refs if ref.path == "refs/stash" for entry in ref.log()]
            return {
                "refs": {ref.path: ref.object.hexsha for ref in (repo.head, *repo.branches, *repo.tags)},
                "stashes": stashes,
                "index": {place: (entry.mode, entry.hexsha) for place, entry in repo.index.entries.items()},
            }

    def commit(self, files=None, message="Change"):
        """Write these files and commit everything, making the repository if there is none."""
        git = self.repo.git
        for name, content in (files or {}).items():
            self.write(name, content)
        git.add(all=True)
        git.commit(allow_empty=True, message=message)

    def configure(self, text, *, where="user"):
        """Write the `user` config, or the project's as `trusted` or `untrusted`."""
        path = self.write((self.home if where == "user" else self.project) / ".claude" / CONFIG_NAME, text)
        self.state.mkdir(0o700, parents=True, exist_ok=True)
        if sys.platform != "win32" and not (self.state / "libraries").exists():
            (self.state / "libraries").mkdir()  # where a bare interpreter finds PyYAML
            (self.state / "libraries" / Path(installer.folder()).name).symlink_to(sysconfig.get_path("purelib"))
        if where == "trusted":
            record = {"path": str(path), "sha256": layers.load(str(path)).digest}
            files.write_json(str(self.state / "trust" / file_name_for(str(path))), record)
        return path

    def stored(self):
        """The files in the state folder, apart from those that a copied hook keeps whatever it does."""
        routine = set(self.state.glob("sessions/*/events/*"))
        return [path for path in self.state.rglob("*") if path.is_file() and path not in routine]

    def payload(self, name, /, **fields):
        """A recorded payload, moved into this sandbox, with some fields replaced."""
        text = (PAYLOADS / f"{name}.json").read_text(encoding="utf-8")
        for recorded, here in ((r'(?<=")\.(?=[/"])|/home/user/project', self.project), ("/home/user", self.home)):
            text = re.sub(rf"(?:{recorded})((?:/[\w.-]+)*)", lambda found, to=here: _in_json(to, found[1]), text)
        return {**json.loads(text), "session_id": "session-1", **fields}

    def hook(self, script, payload, *, env=None):
        """Run a hook as the host does. `payload` is an event, or raw bytes."""
        done = subprocess.run(
            [*HOOK_LAUNCHER, HOOK_SCRIPTS / f"{script}.py"],
            input=payload if isinstance(payload, bytes) else json.dumps(payload).encode(),
            cwd=self.project,
            env={**self.env, **COVERAGE_ENV, **(env or {})},
            capture_output=True,
            timeout=300,
        )
        return Answer(done)

    def cli(self, *arguments, stdin="", cwd=None, env=None):
        """Run `handrail` as a user does in a terminal, where Claude Code's variables are not set."""
        terminal = {name: value for name, value in self.env.items() if name != "CLAUDE_PROJECT_DIR"}
        return subprocess.run(
            [sys.executable, *MEASURED, ROOT / "scripts" / "handrail_cli.py", *arguments],
            input=stdin,
            cwd=cwd or self.project,
            env={**terminal, **COVERAGE_ENV, **(env or {})},
            capture_output=True,
            encoding="utf-8",
            timeout=300,
        )


def _in_json(folder, rest):
    """A path with this system's separators, as the inside of a JSON string."""
    return json.dumps(str(folder) + rest.replace("/", os.sep))[1:-1]
