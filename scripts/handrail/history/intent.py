"""What a call says that it will do. That is the evidence for whose a change is."""

import os
import re
from collections.abc import Mapping, Sequence

from handrail.core.events import Event
from handrail.core.paths import ancestors, as_on_disk, real_path
from handrail.shell import UNKNOWN

LOCK_FILES = ("-lock.json", "-lock.yaml", ".lock", ".lockb", "go.sum", "npm-shrinkwrap.json", "packages.lock.json")

# Words by which a command is known to run tests, a build or a server, or to wait. The user goes on working meanwhile.
_SERVING = set("dev serve server start watch runserver preview tail uvicorn gunicorn nodemon up".split())
_WAITING = _SERVING | set(
    """
    test tests spec e2e check lint typecheck build compile bench coverage verify sleep wait open pytest unittest tox
    nox jest vitest mocha playwright cypress rspec phpunit ctest tsc mypy pyright clippy vet make ninja webpack
    handrail
    """.split()
)
# After one of these, the next word says what a command is for.
_RUNNERS = set(
    """
    npm pnpm yarn bun npx bunx run exec uv uvx poetry pipenv pdm hatch python python3 node deno go cargo dotnet mvn mvnw
    gradle gradlew make just task rake rails bundle mix swift zig flutter dart composer php artisan manage.py
    timeout time env nice sudo ruff vite next nuxt astro flask bash sh docker compose
    """.split()
)
# These wait for the network. Unless an option says where to, they write little but the `_RECORDS` of their work.
_REMOTE = (
    r"(?!.* (-\w*[oOt]|--(output|remote-name|target)))"
    r"(curl|ssh|psql|mysql|gh (run watch|pr checks)|git (push|fetch(?!.*:))"
    r"|(npm|pnpm|yarn|bun|(python3? -m |uv )?pip3?|uv|poetry|pipenv|bundle|composer) (install|i|ci|sync))( |$)"
)
_RECORDS = (*LOCK_FILES, "package.json", "Pipfile", os.path.join(".git", "config"))
# Programs that write nothing but the files that they are given.
_PLAIN = ("cp", "export", "ln", "mkdir", "mv", "rm", "rmdir", "sed", "set", "tee", "touch")
_REWRITING_OPTIONS = ("--fix", "--write", "--update", "--snapshot-update", "-u")
_LONE_WRITE = r"(?!.*<>)(cat|echo|printf) [^;&|$`(\n]*(\n|$)"
_LONGEST_COMMAND = 20_000


class Intent:
    """`named` and `written` are paths, which may have UNKNOWN parts."""

    folders: Sequence[str] = ()  # where its commands run
    made: Sequence[str] = ()  # the folders that it creates, which says nothing of what comes to lie in them
    moves: Mapping[str, str] = {}  # as in a step
    runs_programs = False  # whether one of its commands is meant to change files that it does not name
    is_remote = False
    is_server = False
    is_lone_write = False  # whether it is one `echo` or `cat` into a file, and so an edit by another name
    quotes_old_text = False  # whether an edit tool was given the text that it replaces

    def __init__(self, named: Sequence[str] = (), written: Sequence[str] = (), **traits: object) -> None:
        self.named = {*named, *map(as_on_disk, named)}  # the files and folders that it changes, and may have respelt
        self.written = set(written)  # those of them whose new text Claude gave
        vars(self).update(traits)

    def writes(self, path: str) -> bool:
        return _is_among([path], self.written)

    def may_write(self, path: str) -> bool:
        return self.runs_programs or (self.is_remote and path.endswith(_RECORDS))

    def names(self, path: str, *, or_a_folder_above: bool) -> bool:
        return _is_among(ancestors(path) if or_a_folder_above else [path], self.named)


def _is_among(paths: list[str], known: set[str]) -> bool:
    if not known.isdisjoint(paths):
        return True
    vague = (each for each in known if UNKNOWN in each and os.path.basename(each).strip(UNKNOWN))
    patterns = [".*".join(map(re.escape, each.replace(UNKNOWN + os.sep, UNKNOWN).split(UNKNOWN))) for each in vague]
    return any(re.fullmatch(pattern, paths[0]) for pattern in patterns)


def intent_of(event: Event) -> Intent:
    tool = event.tool
    if tool.kind == "edit":
        paths = [real_path(os.path.join(event.cwd, edit.path)) for edit in tool.edits]
        return Intent(paths, paths, quotes_old_text=not any(edit.writes_whole_file for edit in tool.edits))
    if tool.kind != "shell":
        return Intent(runs_programs=True)
    from handrail.simulate import effects, git_effects
    from handrail.simulate.read_only import reads_only
    from handrail.simulate.trace import follow

    trace = follow(tool.command, event.cwd if os.path.isdir(event.cwd) else event.project, tool.dialect, during=event)
    intent = Intent()
    for effect in trace.effects:
        if isinstance(effect, effects.FileEffect) and not effect.from_script_file:
            paths = [path if UNKNOWN in path else as_on_disk(path) for path in effect.paths()]
            if isinstance(effect, effects.MakeFolder):
                intent.made = [*intent.made, *paths]
            else:
                intent.named.update(paths)
            if not isinstance(effect, effects.Modify):
                intent.written.difference_update(paths)
            elif effect.added is None or effect.added.text.replace(UNKNOWN, "").strip():
                intent.written.update(paths)
        elif isinstance(effect, (git_effects.Discard, git_effects.Clean)):
            intent.named.update(path for path in effect.pathspec.included if path != effect.repository)
    moves = (each for each in trace.effects if isinstance(each, effects.Move) and not isinstance(each, effects.Recode))
    intent.moves = {as_on_disk(each.source): each.path for each in moves if UNKNOWN not in each.source + each.path}
    intent.folders = sorted({os.path.realpath(each.cwd) for each in trace.commands if UNKNOWN not in each.cwd})
    typed = [command.argv for command in trace.commands if command.spans] or [[tool.command]]
    is_vague = any(UNKNOWN in path for path in intent.named)
    writers = [argv for argv in typed if not reads_only(list(filter(None, argv)))]
    programs = [argv for argv in writers if is_vague or argv[0] not in _PLAIN]
    local = [argv for argv in programs if not re.match(_REMOTE, " ".join(argv))]
    intent.is_remote = local != programs
    intent.runs_programs = bool(trace.unreadable) or any(map(_is_meant_to_write, local))
    intent.is_server = any(not _SERVING.isdisjoint(_purpose(argv)) for argv in programs)
    intent.is_lone_write = len(trace.commands) == 1 and bool(re.match(_LONE_WRITE, tool.command))
    return intent


def _is_meant_to_write(argv: list[str]) -> bool:
    return any(word.startswith(_REWRITING_OPTIONS) for word in argv) or _WAITING.isdisjoint(_purpose(argv))


def _purpose(argv: list[str]) -> list[str]:
    """The words that say what a command is for, as in `npm run test:unit`, and not what it works on."""
    words = [os.path.basename(word).lower() for word in argv if word[:1].isalpha() or word.startswith((".", "/"))]
    purpose = next((word for word in words if word not in _RUNNERS and "=" not in word), words[0] if words else "")
    return re.findall("[a-z0-9]+", purpose.partition(" ")[0] or "none")


def leaves_a_job(command: str) -> bool:
    """Whether a command may start something that outlives it, unknown to the host."""
    if "&" not in command.replace("&&", "").replace(">&", ""):
        return False
    # Quoted text and here-documents are no commands.
    code = re.sub(r"""(?s)<<-? *['"]?(\w+).*?\n\s*\1\b|'[^']*'|"[^"]*"|\\.""", " ", command[:_LONGEST_COMMAND])
    return bool(re.search(r"(?<![&>|])&(?![&>])", code)) and "wait" not in code.replace(";", " ").split()
