"""Every config key: its type, default and meaning, and what a project may do with it before it is trusted."""

from __future__ import annotations

import os

from handrail.config.keys import Section, always, key, only_off, only_on, user_only

RULE_IDS = tuple(
    "unsaved-work catastrophe unknown-target unreadable-command protected-path self-protection strict git-remote "
    "git-history database containers infrastructure remote-files scheduled-jobs mcp".split()
)
_CHECKERS = tuple("ruff eslint biome shellcheck syntax mypy tsc vue-tsc pyright ty go-vet cargo-check".split())
STOCK_RULES = {
    "no-push-to-default-branch": "no `git push` to the default branch",
    "no-skipping-git-hooks": "no `--no-verify`",
    "ask-before-publishing": "ask before `npm publish`, `twine upload` and the like",
    "ask-before-applying-infrastructure": "ask before `terraform apply -auto-approve` and the like",
    "no-killing-by-name": "no `pkill`, `killall` or `kill $(pgrep ...)`",
    "no-editing-generated-files": "no edits by hand to lock files and generated code",
}


def _no_looser(level: str, inherited: str) -> bool:
    """Only from `standard` to `strict`."""
    return level == inherited or (inherited, level) == ("standard", "strict")


def _inside_project(path: str, inherited: object) -> bool:
    """Only inside the project."""
    return not (path.startswith(("~", "/", "\\")) or os.path.splitdrive(path)[0] or ".." in path)


def _rewrites_nothing(rule: dict[str, str], inherited: object) -> bool:
    """Only rules without `rewrite`."""
    return "rewrite" not in rule


class Guard(Section):
    enabled: bool = key(True, "Check commands before they run.", untrusted=only_on)
    level: str = key(
        "standard",
        "`standard` asks. `unattended` never asks: it saves a checkpoint or denies. `strict` also denies `rm -rf`, "
        "hard resets and `DROP`, even if nothing would be lost.",
        choices=("standard", "strict", "unattended"),
        untrusted=_no_looser,
    )
    disable: list[str] = key([], "Ids of the guard's rules to switch off.", choices=RULE_IDS)
    rebuildable: list[str] = key([], "Globs of more paths that can be rebuilt, and so may be deleted.")
    protected: list[str] = key([], "Globs of paths that no command may destroy without asking.", untrusted=always)


class Checkpoints(Section):
    enabled: bool = key(True, "Save what a command would lose.", untrusted=only_on)
    max_mb: float = key(100, "Size limit of one checkpoint or snapshot.")
    total_mb: float = key(1000, "Size limit of a project's history. Old routine copies are removed first.")
    all_projects_mb: float = key(5000, "Size limit for all projects together.", untrusted=user_only)
    min_free_mb: float = key(500, "With less free disk space than this, snapshots copy less.")
    keep_days: float = key(14, "How long a step is kept.")


class Changes(Section):
    enabled: bool = key(True, "Snapshot unsaved work around each call, and report what it lost.", untrusted=only_on)


class FormatCommand(Section):
    ONE_OF = (("glob",), ("command",))
    glob: str = key("", "The files that it formats.")
    command: str = key("", "Reads the text on stdin and prints it formatted. `{file}` stands for the path.")


class Format(Section):
    enabled: bool = key(True, "Format what Claude edits.", untrusted=always)
    exclude: list[str] = key([], "Globs of files not to format.", untrusted=always)
    commands: list[FormatCommand] = key(
        [], "Your own formatters, tried before the built-in ones.", section=FormatCommand
    )


class LintCommand(Section):
    ONE_OF = (("glob",), ("command",))
    glob: str = key("", "The files that it checks.")
    command: str = key("", "Prints `path:line[:column]: message` lines. `{file}` stands for the path.")
    when: str = key("batch", "Run after each batch of edits, or when Claude stops.", choices=("batch", "stop"))


class Lint(Section):
    enabled: bool = key(True, "Report the findings that Claude's edits introduce.", untrusted=always)
    exclude: list[str] = key([], "Globs of files not to check.", untrusted=always)
    disable: list[str] = key([], "Checkers not to run.", choices=_CHECKERS, untrusted=always)
    commands: list[LintCommand] = key([], "Your own checkers, run besides the built-in ones.", section=LintCommand)
    before_commit: bool = key(True, "Check Claude's edits before its `git commit` or `git push`.", untrusted=always)
    timeout_seconds: float = key(120, "Time limit of a checker. At most 280.", untrusted=always)
    wait_seconds: float = key(4, "How long a batch or a stop waits. Later findings follow.", untrusted=always)


class Audit(Section):
    enabled: bool = key(True, "Keep the audit log.", untrusted=only_on)
    contents: bool = key(False, "Record file contents and outputs, redacted, instead of their summaries.")
    rotate_mb: float = key(20, "The size at which a new log file starts.")
    keep_days: float = key(90, "How long a log file is kept after its last record.")


class SessionContext(Section):
    enabled: bool = key(True, "Tell Claude the state of the repository.", untrusted=always)
    title: bool = key(
        True, "Name an untitled session after its branch, except on the default branch.", untrusted=always
    )
    files: list[str] = key([], "Files whose text is added to Claude's context.", untrusted=_inside_project)
    reload_skills: bool = key(False, "Have Claude Code look for skills again after the start.", untrusted=always)


class Env(Section):
    enabled: bool = key(True, "Activate the project's environment.", untrusted=only_off)
    variables: dict[str, str] = key({}, "Variables to set.")
    path: list[str] = key([], "Folders to put in front of `PATH`.")
    files: list[str] = key(
        [], "`.env` files to load. They are parsed, never sourced. Warning: their values override `.env.test`."
    )
    setup: list[str] = key([], "Shell commands whose changes to the environment are kept.")


class Normalize(Section):
    enabled: bool = key(True, "Repair line endings.", untrusted=always)
    watch: list[str] = key([], "Globs to watch besides shell scripts and `.env` files.", untrusted=_inside_project)
    line_endings: str = key(
        "lf",
        "For the files in `watch`, where `.gitattributes` and `.editorconfig` set none.",
        choices=("lf", "crlf", "keep"),
        untrusted=always,
    )


class Rule(Section):
    ONE_OF = (("command", "path", "tool", "use"), ("deny", "ask", "rewrite", "context", "use"))
    NEEDS = (
        ("rewrite", ("command",)),
        ("change", ("path",)),
        ("branch", ("command", "path", "tool")),
        ("unless", ("command", "path", "use")),
    )
    use: str = key("", "The name of a stock rule.", choices=tuple(STOCK_RULES))
    command: str = key("", "Matches a command that would be run. `*` stands for any text.")
    path: str = key("", "A glob that matches a file that would be changed.")
    tool: str = key("", "Matches the name of an MCP tool. `*` stands for any text.")
    branch: list[str] = key(
        [], "Only on these branches, or for a push to them. `<default>` is the default branch.", may_be_single=True
    )
    change: list[str] = key(
        [], "Only for these changes to the file.", choices=("create", "modify", "delete"), may_be_single=True
    )
    unless: list[str] = key([], "Exceptions, written like the rule's `command` or `path`.", may_be_single=True)
    deny: str = key("", "Deny the call, with this reason.")
    ask: str = key("", "Ask the user, with this reason.")
    rewrite: str = key("", "Run this in place of the matching command. A lone `*` carries its words over.")
    context: str = key("", "Tell Claude this, once in a session.")

    # Conditions that only the stock rules have. They are no keys, so that they may still change.
    fed_by: tuple[str, ...] = ()  # one of these commands supplies its input or an argument
    by_hand = False  # Claude writes the text itself, and not a program that it runs
    header: tuple[str, ...] = ()  # a comment at the top of the file has one of these texts

    @property
    def title(self) -> str:
        return f"`{self.use or self.command or self.path or self.tool}`"


class Secrets(Section):
    enabled: bool = key(False, "Keep credentials out of prompts and tool output.", untrusted=only_on)
    allow: list[str] = key([], "Values that are not secret, and globs of files that may be read and committed.")
    paths: list[str] = key([], "Globs of more files that store secrets.", untrusted=always)


class Tests(Section):
    enabled: bool = key(True, "Run `command`, if there is one, before Claude stops.", untrusted=only_off)
    command: str = key("", "The shell command that runs the tests.")
    paths: list[str] = key([], "Globs of the files whose change triggers a test run. Empty means all.")
    timeout_seconds: float = key(300, "Time limit of `command`. At most an hour.")


class Notify(Section):
    enabled: bool = key(False, "Show desktop notifications.", untrusted=always)
    long_turn_seconds: float = key(60, "Announce the end of a turn that took at least this long.", untrusted=always)


class Config(Section):
    guard: Guard = key({}, "The guard against destructive commands.", section=Guard)
    checkpoints: Checkpoints = key({}, "What the guard saves for undo.", section=Checkpoints)
    changes: Changes = key({}, "track-changes: what each call changed or lost.", section=Changes)
    format: Format = key({}, "auto-format: formats edited files.", section=Format)
    lint: Lint = key({}, "lint-gate: reports new lint and type errors.", section=Lint)
    audit: Audit = key({}, "audit-log: records what Claude does.", section=Audit)
    context: SessionContext = key({}, "session-context: what Claude is told at the start.", section=SessionContext)
    env: Env = key({}, "env-setup: the environment of Claude's shell.", section=Env)
    normalize: Normalize = key({}, "normalize-file: repairs line endings.", section=Normalize)
    rules: list[Rule] = key(
        [], "apply-rules: house rules for commands, files and MCP tools.", section=Rule, untrusted=_rewrites_nothing
    )
    secrets: Secrets = key(
        {}, "protect-secrets: keeps credentials out of prompts, output and commits.", section=Secrets
    )
    tests: Tests = key({}, "require-tests: runs the tests before Claude stops.", section=Tests)
    notify: Notify = key({}, "notify: desktop notifications.", section=Notify)

    # Whether the user has run `handrail trust` here, and the config has gained nothing since that needs approval.
    is_trusted = False
    lacks_reader = False  # whether a file could not be read for want of PyYAML

    def __init__(self, values: dict[str, object] | None = None, problems: list[str] | None = None) -> None:
        super().__init__(values)
        self.problems = problems or []
