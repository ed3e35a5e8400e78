"""Fires each hook as Claude Code would, in a scratch project with its own state and no config."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from handrail.cli.doctor.findings import Diagnosis, note, ok, problem
from handrail.cli.doctor.installs import Launch
from handrail.cli.install.folder import HooksFolder
from handrail.config import Config
from handrail.core import process
from handrail.core.events import Json
from handrail.core.registry import GUARD, HOOKS
from handrail.host import claude_install
from handrail.host.environment import ALL_HOOKS_SCRIPT

TIMEOUT_SECONDS = 20


class _FailureError(Exception):
    """A hook did not answer as it should."""


def fire(launches: list[Launch], config: Config) -> Iterator[Diagnosis]:
    with tempfile.TemporaryDirectory(prefix="handrail-doctor-") as folder:
        project = Path(folder, "project").resolve()
        project.mkdir()
        # Beside a repository's copy may lie a stranger's bytecode, so an equal copy is made here.
        copy = HooksFolder(Path(folder, "hooks"))
        list(copy.fill(launch.hook for launch in launches if not launch.scripts))
        for launch in (each._replace(scripts=each.scripts or copy.path) for each in launches):
            name = f"{launch.hook.replace('_', '-')} ({launch.origin})"
            try:
                seconds = _try(launch, project)
            except _FailureError as failure:
                yield problem(f"{name} {failure}", "Fix the problems above, or install or copy it again.")
                continue
            text = f"{name:<34}{seconds * 1000:4.0f} ms"
            if HOOKS[launch.hook].is_enabled(config):
                yield ok(text)
            elif HOOKS[launch.hook].is_enabled(Config()):
                yield note(f"{text}, switched off in the config")
            else:
                yield ok(f"{text}, off until it is configured")


def _try(launch: Launch, project: Path) -> float:
    """The seconds that a hook takes, once its bytecode is cached."""
    triggers = HOOKS[launch.hook].triggers
    kind = "before_tool" if "before_tool" in triggers else next(iter(triggers))
    sample = claude_install.sample_input(kind, project, "ls -la | head")
    _answer(launch, project, sample)
    if launch.hook == GUARD.script:
        decision, reason = _answer(launch, project, claude_install.sample_input(kind, project, "rm -rf ."))
        if decision != "deny":
            raise _FailureError(f"did not refuse to delete a project. {reason}")
    start = time.perf_counter()
    _answer(launch, project, sample)
    return time.perf_counter() - start


def _answer(launch: Launch, project: Path, fields: Json) -> tuple[str, str]:
    """The hook's decision and its reason."""
    scratch = {**claude_install.sample_variables(project), "HANDRAIL_HOME": str(project.with_name("state"))}
    program = process.find(launch.python[0])
    if program is None:
        raise _FailureError(f"cannot start without {launch.python[0]}")
    try:
        done = process.run(
            [program, *launch.python[1:], "-ES", f"{launch.scripts}/{ALL_HOOKS_SCRIPT}.py", launch.hook],
            stdin=json.dumps(fields).encode(),
            cwd=str(project),
            env={**os.environ, **scratch},
            timeout=TIMEOUT_SECONDS,
        )
        answer: Json = json.loads(done.stdout or b"{}")
    except subprocess.TimeoutExpired:
        raise _FailureError(f"did not answer in {TIMEOUT_SECONDS} seconds") from None
    except OSError as error:
        raise _FailureError(f"cannot start: {error.strerror}") from None
    except ValueError:
        raise _FailureError("printed something that is not JSON, so Claude Code would ignore its answer") from None
    if done.returncode:
        last_words = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise _FailureError(f"exited with {done.returncode}: {last_words}")
    decision, reason, message = claude_install.read_answer(answer)
    if " failed: " in message:
        raise _FailureError(f"failed: {message.partition(' failed: ')[2].partition('. `')[0]}")
    return decision, reason
