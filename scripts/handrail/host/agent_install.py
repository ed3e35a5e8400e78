"""The other agents on this machine: whether each has the plugin, and what keeps it from running hooks.

Only the CLI asks. An agent's own program is started only if that agent's settings name handrail.
"""

from __future__ import annotations

import json
import os
import re
import subprocess
import threading
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from handrail import __version__, host
from handrail.core import process
from handrail.core.events import Json
from handrail.core.paths import is_within
from handrail.host import codex, copilot, gemini
from handrail.host.claude_code import items_at, object_at
from handrail.host.environment import agent_folders

CopyRoute = Literal["user", "project"]
Route = Literal["plugin", CopyRoute]

_PLUGIN = "handrail"
_TIMEOUT_SECONDS = 30


class Obstacle(NamedTuple):
    """Why an agent skips hooks that are installed. `why` follows the agent's name."""

    why: str
    fix: str
    stops_guard: bool = True


class NoAnswerError(Exception):
    """Only the agent's program could tell, and it did not."""


class Setup:
    """One agent's settings, as they apply in a project."""

    after_copying = ""  # what is left for the user to do

    def __init__(self, agent: str, project: str) -> None:
        self.host = host.other(agent)
        self.project = project
        self.project_folder, self.user_folder = map(Path, agent_folders(agent, project))
        self.program = process.find(agent)

    def plugin_root(self) -> Path | None:
        return None

    def obstacle(self, route: Route) -> Obstacle | None:
        raise NotImplementedError

    def runs_claudes_copies(self) -> bool:
        return False

    def _command(self, *arguments: str) -> list[str]:
        if self.program is None:
            raise NoAnswerError(f"no `{self.host.NAME}` is on PATH")
        return [self.program, *arguments]

    def _distrust(self) -> Obstacle:
        return Obstacle("does not trust this folder", f"Start `{self.host.NAME}` here, and trust the folder for good.")


class _Codex(Setup):
    after_copying = "Codex skips a new or changed hook until you have reviewed it: start `codex`, and open /hooks."

    def plugin_root(self) -> Path | None:
        versions = self.user_folder.glob(f"plugins/cache/*/{_PLUGIN}/*/")
        return max(versions, key=os.path.getmtime, default=None)

    def obstacle(self, route: Route) -> Obstacle | None:
        ours = [each for each in self._handlers if each["source"] == route and "--agent codex" in each["command"]]
        if not ours:
            switch = {"plugin": " and enable the plugin", "project": " and trust this folder", "user": ""}[route]
            return Obstacle("does not load it", f"In {self.user_folder / 'config.toml'}, leave `hooks` on{switch}.")
        skipped = [each for each in ours if not each["enabled"] or each["trustStatus"] not in ("trusted", "managed")]
        if not skipped:
            return None
        return Obstacle(
            f"skips {len(skipped)} of its {len(ours)} handlers, which are switched off or wait for your review",
            "Start `codex`, open /hooks, and trust and enable each of handrail's.",
            stops_guard=any(each["eventName"] == "preToolUse" for each in skipped),
        )

    @cached_property
    def _handlers(self) -> list[Json]:
        """What /hooks shows. A review is kept as a hash of Codex's own making, so only Codex can tell if it holds."""
        answer = self._ask("hooks/list", {"cwds": [self.project]})
        try:
            return [each for each in answer["result"]["data"][0]["hooks"] if each["handlerType"] == "command"]
        except (LookupError, TypeError):
            raise NoAnswerError("`codex app-server` did not list the hooks") from None

    def _ask(self, method: str, parameters: Json) -> Json:
        """The server drops a request when its input ends, so that stays open until the answer has come."""
        messages = (
            {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": _PLUGIN, "version": __version__}}},
            {"method": "initialized"},
            {"id": 2, "method": method, "params": parameters},
        )
        with subprocess.Popen(
            self._command("app-server"),
            cwd=Path.home(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
        ) as server:
            assert server.stdin
            assert server.stdout
            deadline = threading.Timer(_TIMEOUT_SECONDS, process.kill_tree, [server.pid])
            deadline.start()
            try:
                server.stdin.write("".join(f"{json.dumps(message)}\n" for message in messages).encode())
                replies = (object_at(json.loads(line)) for line in server.stdout)
                answer = next((reply for reply in replies if reply.get("id") == 2), {})
                server.communicate()
            except (OSError, ValueError):
                process.kill_tree(server.pid)
                return {}
            finally:
                deadline.cancel()
        return answer


class _Copilot(Setup):
    def plugin_root(self) -> Path | None:
        if not self._plugin.get("enabled"):  # uninstalling one from a folder only switches it off
            return None
        if self._plugin.get("source") == "live":  # a plugin from a folder runs in place
            return Path(self._plugin["installedFrom"])
        manifests = self.user_folder.glob("installed-plugins/*/*/.claude-plugin/plugin.json")
        return next((path.parents[1] for path in manifests if _read(path).get("name") == _PLUGIN), None)

    def obstacle(self, route: Route) -> Obstacle | None:
        if not self._is_trusted():
            return self._distrust() if route == "project" else None
        # The user's own switch spares plugins and files of hooks. A project's spares nothing, even Claude Code's.
        folders = (Path(self.project, ".claude"), self.project_folder / "copilot")
        for path in (folder / name for folder in folders for name in ("settings.json", "settings.local.json")):
            if _read(path).get("disableAllHooks") is True:
                return Obstacle(f"obeys disableAllHooks in {path}", "Remove that setting.")
        return None

    def runs_claudes_copies(self) -> bool:
        return self._is_trusted()

    def _is_trusted(self) -> bool:
        folders = items_at(_read(self.user_folder / "config.json"), "trustedFolders", str)
        is_listed = any(is_within(self.project, os.path.realpath(folder)) for folder in folders)
        return is_listed or os.environ.get("COPILOT_ALLOW_ALL") == "true"

    @cached_property
    def _plugin(self) -> Json:
        enabled = object_at(_read(self.user_folder / "settings.json"), "enabledPlugins")
        if _PLUGIN not in str([enabled, _read(self.user_folder / "config.json").get("installedPlugins")]):
            return {}
        try:
            done = process.run(self._command("plugin", "list", "--json"), cwd=self.project, timeout=_TIMEOUT_SECONDS)
            return next((each for each in json.loads(done.stdout) if each["name"] == _PLUGIN), {})
        except (ValueError, LookupError, TypeError, subprocess.TimeoutExpired):
            raise NoAnswerError("`copilot plugin list` did not list the plugins") from None


class _Gemini(Setup):
    after_copying = "Gemini CLI runs hooks only in a folder that you have trusted."

    def obstacle(self, route: Route) -> Obstacle | None:
        if not self._is_trusted():  # it then skips the user's hooks too
            return self._distrust()
        paths = [folder / "settings.json" for folder in (self.user_folder, self.project_folder)]
        switches = {path: object_at(_read(path), "hooksConfig") for path in paths}
        deciding = [path for path in paths if "enabled" in switches[path]]
        if deciding and switches[deciding[-1]]["enabled"] is False:
            return Obstacle(f"obeys hooksConfig.enabled in {deciding[-1]}", "Remove that setting.")
        for path in paths:
            if gemini.HANDLER_NAME in items_at(switches[path], "disabled", str):
                return Obstacle(f"obeys hooksConfig.disabled in {path}", f"Take {gemini.HANDLER_NAME} off that list.")
        return None

    def _is_trusted(self) -> bool:
        if (said := os.environ.get("GEMINI_CLI_TRUST_WORKSPACE")) in ("true", "false"):
            return said == "true"
        if object_at(_read(self.user_folder / "settings.json"), "security", "folderTrust").get("enabled") is False:
            return True
        named = os.environ.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH")
        rules = _read(Path(named or self.user_folder / "trustedFolders.json"))
        for path, level in sorted(rules.items(), key=lambda rule: -len(rule[0])):  # the longest that fits decides
            if is_within(self.project, os.path.realpath(os.path.dirname(path) if level == "TRUST_PARENT" else path)):
                return level in ("TRUST_FOLDER", "TRUST_PARENT")
        return False


def setup(agent: str, project: str) -> Setup:
    return {codex.NAME: _Codex, copilot.NAME: _Copilot, gemini.NAME: _Gemini}[agent](agent, project)


def without_comments(text: bytes) -> bytes:
    """Copilot and Gemini CLI allow comments in JSON. The lines keep their numbers."""
    string_or_comment = rb'(?s)("(?:[^"\\]|\\.)*")|//[^\n]*|/\*.*?\*/'
    return re.sub(string_or_comment, lambda found: found[1] or b"\n" * found[0].count(b"\n"), text)


def _read(path: Path) -> Json:
    """A file that the agent could not read either sets nothing."""
    try:
        return object_at(json.loads(without_comments(path.read_bytes()))) if path.is_file() else {}
    except (ValueError, RecursionError):
        return {}
