"""The rules that a config switches on with `use`. They have the config's format, and three more conditions."""

from handrail.config.schema import Rule
from handrail.core.events import Json


def _commands(patterns: list[str], **rest: object) -> list[Json]:
    return [{"command": pattern, **rest} for pattern in patterns]


def _subcommands(programs: list[str], subcommand: str) -> list[str]:
    """A subcommand right after the program, or after options. So `npm -w app publish`, but not `npm view publish`."""
    return [f"{program} {options}{subcommand} *" for program in programs for options in ("", "-* ")]


_HELP = ["* --help *", "* -help *", "* -h *"]

_PUSHING_TO_DEFAULT: Json = {
    "command": "git push *",
    "branch": ["<default>"],
    "unless": ["git push * --dry-run *", *_HELP],
    "deny": "Do not push to the default branch. Push a branch of your own and open a pull request.",
}

_SKIPPING_HOOKS = _commands(
    [
        *(f"git {verb} * --no-verify *" for verb in ("commit", "push", "merge", "pull", "rebase", "am")),
        *(f"git * -c core.hooksPath=* {verb} *" for verb in ("commit", "push", "merge")),
    ],
    deny="Do not skip the repository's git hooks. Fix what they report.",
)

_PUBLISHING = _commands(
    [
        *_subcommands(["npm", "pnpm", "yarn", "yarn npm", "yarn workspace* npm", "bun", "lerna"], "publish"),
        *_subcommands(["changeset", "deno", "jsr", "vsce", "cargo", "cargo +*"], "publish"),
        *_subcommands(["uv", "poetry", "pdm", "hatch", "flit", "maturin", "dart pub", "flutter pub"], "publish"),
        *_subcommands(["twine", "python* -m twine", "maturin"], "upload"),
        *_subcommands(["gem", "nuget", "dotnet nuget", "pod trunk", "helm"], "push"),
        *(f"{program} * deploy *" for program in ("mvn", "mvnw")),
        *(f"{program} * publish *" for program in ("gradle", "gradlew")),
        "mix hex.publish *",
    ],
    unless=[
        *("* --dry-run *", "* --dry-run=true *", "cargo * -n *", *_HELP),
        *(f"* -* {verb} * publish *" for verb in ("run", "test", "exec", "add", "install", "view")),
    ],
    ask="This publishes a package, which cannot be taken back.",
)

_PULUMI_YES = ("--yes", "-y", "-yf", "-fy", "--skip-preview", "-f")
_ASK_BEFORE_APPLYING = {
    "unless": ["* -auto-approve=false *", "* --preview-only *", "* --no-execute* *", *_HELP],
    "ask": "This changes real infrastructure without the tool's own confirmation.",
}
_APPLYING = _commands(
    [
        *(f"{program} * *-auto-approve* *" for program in ("terraform", "tofu", "terragrunt", "cdktf")),
        # A saved plan is applied without a question.
        *(f"{program} * apply * {plan}" for program in ("terraform", "tofu") for plan in ("*plan", "*.out", "*.bin")),
        *(f"terragrunt * {verb} * --*non-interactive *" for verb in ("apply", "destroy")),
        *(f"terragrunt * --*non-interactive * {verb} *" for verb in ("apply", "destroy")),
        *(f"pulumi * {verb} * {flag} *" for verb in ("up", "update", "destroy", "down") for flag in _PULUMI_YES),
        "cdk * deploy * --require-approval never *",
        "cdk * deploy * --require-approval=never *",
        "cdk * destroy * --force *",
        "cdk * destroy * -f *",
        "sam deploy * --no-confirm-changeset *",
        "sam delete * --no-prompts *",
    ],
    **_ASK_BEFORE_APPLYING,
) + _commands(
    _subcommands(["terraform", "tofu"], "apply") + _subcommands(["terraform", "tofu"], "destroy"),
    fed_by=("yes *", "echo yes", "printf yes*"),
    **_ASK_BEFORE_APPLYING,
)

_KILL_BY_ID = "A name also matches other people's processes. Kill the one that you started, by its id."
_KILLING = _commands(
    ["pkill *", "killall *", "taskkill * */IM *", "taskkill * */im *", "Stop-Process * -Name *"],
    unless=[
        *(f"* {flag} *" for flag in ("-0", "-l", "--list", "-V", "--version", "--help", "-h")),
        *(f"pkill * {flag}* *" for flag in ("-P", "--parent", "-F", "--pidfile", "-g", "--pgroup")),
    ],
    deny=_KILL_BY_ID,
)
_KILLING_WHAT_WAS_FOUND = {
    "command": "kill *",
    "fed_by": ("pgrep *", "pidof *", "ps *ax*", "ps *aux*", "ps -e*", "ps -A*", "ps * -C *"),
    "unless": ["kill -0 *", "kill -l *"],
    "deny": _KILL_BY_ID,
}

_RELOCK = {"by_hand": True, "deny": "The package manager writes this file. Change the manifest, then run it."}
_EDITING_LOCK_FILES = [
    {"path": "{package-lock.json,npm-shrinkwrap.json,pnpm-lock.yaml,yarn.lock,bun.lock,deno.lock}", **_RELOCK},
    {"path": "{uv,poetry,pdm,Pipfile,pixi,Cargo,Gemfile,composer,Podfile,pubspec,mix,flake}.lock", **_RELOCK},
    {"path": "{go.sum,go.work.sum,packages.lock.json,Package.resolved,gradle.lockfile,.terraform.lock.hcl}", **_RELOCK},
]
_REGENERATE = {"by_hand": True, "deny": "This file is generated. Change its source, then run the generator."}
_EDITING_GENERATED_CODE = [
    {"path": "{*.pb.go,*.pb.cc,*.pb.h,*_pb2.py,*_pb2.pyi,*_pb2_grpc.py,*.g.dart,*.freezed.dart}", **_REGENERATE},
    {"path": "{*.generated.*,__generated__}", **_REGENERATE},
    {"path": "**", "header": ("@generated", "generated*do not edit", "do not edit*generated"), **_REGENERATE},
]

RULES: dict[str, list[Json]] = {
    "no-push-to-default-branch": [_PUSHING_TO_DEFAULT],
    "no-skipping-git-hooks": _SKIPPING_HOOKS,
    "ask-before-publishing": _PUBLISHING,
    "ask-before-applying-infrastructure": _APPLYING,
    "no-killing-by-name": [*_KILLING, _KILLING_WHAT_WAS_FOUND],
    "no-editing-generated-files": _EDITING_LOCK_FILES + _EDITING_GENERATED_CODE,
}


def expand(rule: Rule) -> list[Rule]:
    """The stock rules that a rule's `use` names, with that rule's exceptions added."""
    rules = [Rule() for _ in RULES[rule.use]]
    for stock, values in zip(rules, RULES[rule.use]):
        vars(stock).update(values, use=rule.use, unless=values.get("unless", []) + rule.unless)
    return rules
