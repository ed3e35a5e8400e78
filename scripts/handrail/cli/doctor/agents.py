"""Whether the hooks reach the other agents here. None of them says so when it skips one."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from handrail.cli.doctor.findings import Diagnosis, note, ok, problem
from handrail.cli.doctor.installs import Launch, compare, copy_command, python_of
from handrail.cli.install import CopyError, read_script
from handrail.cli.install.copies import AgentWiring, Wiring, names_of
from handrail.config import Config
from handrail.core.paths import is_within
from handrail.core.registry import GUARD, HOOKS, Hook
from handrail.host import agent_install, agent_wiring
from handrail.host.agent_install import CopyRoute, NoAnswerError, Route
from handrail.host.claude_wiring import PYTHON
from handrail.host.environment import ALL_HOOKS_SCRIPT, agent_wiring_path


class AgentInstalls:
    """There are no findings for an agent that is neither on PATH nor wired."""

    def __init__(self, agent: str, project: str, config: Config) -> None:
        self._setup = setup = agent_install.setup(agent, project)
        self._agent, self._title, self._project, self._config = agent, setup.host.TITLE, project, config
        self._is_guarded = False
        self.is_wired = False
        self.launches: list[Launch] = []
        self.findings: list[Diagnosis] = []
        try:
            for check in (self._plugin(), self._copy("user"), self._copy("project"), self._claudes_copies()):
                self.findings += check
        except (NoAnswerError, OSError) as error:
            self.is_wired = True
            self.findings.append(note(f"Cannot tell whether the guard is active in {self._title}: {error}"))
        else:
            self.findings += self._verdict()

    def _verdict(self) -> Iterator[Diagnosis]:
        if not self.is_wired:
            if self._setup.program:
                fix = copy_command([], "user", self._agent)
                yield note(f"{self._title} is installed, and runs none of the hooks", fix)
            return
        if not self._is_guarded:
            is_explained = any(finding.status == "problem" for finding in self.findings)
            fix = "" if is_explained else copy_command([GUARD], "user", self._agent)
            yield note(f"The guard is not active in {self._title}", fix)
        elif not self._config.guard.enabled:
            yield note(f"The guard is not active in {self._title}, since the config switches it off")
        else:
            approving = "" if self._setup.host.CAN_ASK else ". It cannot ask there, so it refuses until you `approve`"
            yield ok(f"The guard is active in {self._title}{approving}")
        yield note(f"Off in {self._title}: {names_of(agent_wiring.UNSUPPORTED)}, the skills and the recipes")

    def _plugin(self) -> Iterator[Diagnosis]:
        if not (root := self._setup.plugin_root()):
            return
        self.is_wired = True
        if not (root / self._setup.host.PLUGIN_MANIFEST).is_file():
            yield problem(f"The plugin in {root} is too old for {self._title}", "Update it, and install it again.")
            return
        yield from self._route("plugin", f"the plugin in {root}", agent_wiring.SUPPORTED)
        if not is_within(str(root.resolve()), self._project):
            self.launches.append(Launch(GUARD.script, self._title, PYTHON, root / "scripts"))

    def _copy(self, scope: CopyRoute) -> Iterator[Diagnosis]:
        folder = self._setup.user_folder if scope == "user" else self._setup.project_folder
        is_users_again = scope == "project" and folder.resolve() == self._setup.user_folder.resolve()
        path = Path(agent_wiring_path(self._agent, str(folder)))
        if is_users_again or ALL_HOOKS_SCRIPT not in read_script(path):
            return
        self.is_wired = True
        try:
            wiring = AgentWiring(self._agent, scope, self._project)
        except CopyError as error:
            yield problem(str(error), "Correct the file.")
            return
        hooks = wiring.hooks()
        renew = copy_command(hooks, scope, self._agent)
        wired = {wire.event for wire in wiring.wires(ALL_HOOKS_SCRIPT)}
        if lacking := [wire.event for wire in wiring.wiring_for(hooks, PYTHON) if wire.event not in wired]:
            yield problem(f"{path} wires nothing to {', '.join(lacking)}", renew)
        events = self._setup.host.EVENTS
        guarding = [wire for wire in wiring.wires(GUARD.script) if events.get(wire.event) == "before_tool"]
        if not (entry_point := wiring.folder.script(ALL_HOOKS_SCRIPT).path).exists():
            yield problem(f"{path} starts {entry_point}, which is missing", renew)
            return
        running = [hook for hook in hooks if guarding or hook is not GUARD]
        yield from self._route(scope, f"the copy wired in {path}", running)
        if differences := list(compare(wiring.folder, hooks, renew)):
            yield from differences
        elif guarding and (python := python_of(guarding[0], self._project)):
            self.launches.append(Launch(GUARD.script, self._title, python, None))

    def _claudes_copies(self) -> Iterator[Diagnosis]:
        if not self._setup.runs_claudes_copies():
            return
        for scope in ("project", "local"):
            try:
                wiring = Wiring(scope, self._project)
            except CopyError:
                continue  # Claude Code's section tells of it
            wired = {hook: wiring.wires(hook.script) for hook in HOOKS.values()}
            unfit = [hook for hook, wires in wired.items() if not all(map(agent_wiring.suits_copilot, wires))]
            if unfit:
                self.is_wired = True
                text = f"{self._title} reads {wiring.file.path}, but cannot start {names_of(unfit)} as wired there"
                yield problem(text, f"{copy_command(unfit, scope)} --copilot")
            if fit := [hook for hook in agent_wiring.SUPPORTED if wired[hook] and hook not in unfit]:
                self.is_wired = True
                yield from self._route("project", f"the copies wired in {wiring.file.path}", fit)

    def _route(self, route: Route, what: str, hooks: Sequence[Hook]) -> Iterator[Diagnosis]:
        obstacle = self._setup.obstacle(route)
        self._is_guarded |= GUARD in hooks and not (obstacle and obstacle.stops_guard)
        if obstacle:
            yield problem(f"{self._title} has {what}, but {obstacle.why}", obstacle.fix)
        else:
            yield ok(f"{self._title} runs {what}: {names_of(hooks)}")
