"""Conditions and stock rules. Commands are only shown to the hook, never run."""

import json

import pytest

from apply_rules import handle
from handrail.config import Config, layers
from handrail.config.schema import STOCK_RULES
from handrail.core.events import Event, FileEdit, ToolCall
from handrail.hooks.rules import stock
from tests.support.tracking import Claude


def answer(box, rules, call):
    event = Event("before_tool", str(box.project), str(box.project))
    event.tool = call
    return handle(event, Config({"rules": rules}))


def shell(command, dialect="bash"):
    call = ToolCall("shell")
    call.command, call.dialect = command, dialect
    return call


def edit(name):
    call = ToolCall("edit")
    call.edits = [FileEdit(name)]
    return call


def assert_stops(box, rules, hits, misses, make=shell):
    stopped = {text for text in hits + misses if answer(box, rules, make(text))}
    assert {"missed": set(hits) - stopped, "stopped": stopped & set(misses)} == {"missed": set(), "stopped": set()}


@pytest.fixture
def clone(box):
    """On `feature`, with a remote whose default branch is `main`."""
    box.commit({"src/a.txt": "a"})
    box.git("init", "-q", "--bare", "-b", "main", box.tmp / "remote.git")
    box.git("remote", "add", "origin", box.tmp / "remote.git")
    box.git("push", "-q", "origin", "main:develop")
    box.git("push", "-q", "-u", "origin", "main")
    box.git("remote", "set-head", "origin", "main")
    box.git("tag", "v1")
    box.git("switch", "-q", "-c", "feature")


NO_PUSH = [{"use": "no-push-to-default-branch"}]


def test_a_push_from_another_branch(box, clone):
    hits = [
        "git push origin main",
        "git push -f origin HEAD:main",
        "git push origin +feature:refs/heads/main",
        "git push origin :main",
        "git push --delete origin main",
        "git push origin feature main",
        "git push --all",
        "git push origin 'refs/heads/*:refs/heads/*'",
        "git switch main && git push",
        "git checkout -q main && git merge feature && git push origin HEAD 2>&1 | tail",
        "git checkout - && git push",
        "git branch -M main && git push -u origin HEAD",
        "git -C src -c color.ui=never push origin main",
        "for b in feature main; do git push origin $b; done",
    ]
    misses = [
        "git push",
        "git push -u origin HEAD",
        "git push origin main:feature",
        "git push origin main-fix fix/main",
        "git push main",
        "git push -o main origin feature",
        "git push -n origin main",
        "git push origin HEAD:refs/for/main",
        'git push origin "$(git branch --show-current)"',
        "git push && git switch main",
        "git checkout main -- src && git push",
        "git switch main && git pull && git switch - && git push",
        "git stash push -m main",
        "git pull origin main",
    ]
    assert_stops(box, NO_PUSH, hits, misses)


def test_a_push_from_the_default_branch(box, clone):
    box.git("switch", "-q", "main")
    box.git("worktree", "add", "-q", ".claude/worktrees/side", "feature")
    hits = [
        "git push",
        "git push origin",
        "git push origin @",
        "cd src && git push --follow-tags",
        "git checkout . && git push origin HEAD",
        "cd src && git checkout a.txt && git push",
        'git push -u origin "$(git rev-parse --abbrev-ref HEAD)"',
    ]
    misses = [
        "git push --tags",
        "git push origin v1",
        "git push origin HEAD:fix",
        "git checkout -b fix && git push -u origin HEAD",
        "git branch fix && git checkout fix && git push -u origin HEAD",
        "git checkout develop && git push",
        "git switch -t origin/develop && git push",
        "gh pr checkout 12 && git push",
        "cd .claude/worktrees/side && git push",
        "git worktree add -b fix .claude/worktrees/new && git -C .claude/worktrees/new push origin HEAD",
    ]
    assert_stops(box, NO_PUSH, hits, misses)


def test_the_repository_says_where_a_push_goes_and_which_branch_is_the_default(box, clone):
    box.git("remote", "set-head", "origin", "develop")
    assert_stops(box, NO_PUSH, ["git push origin develop"], ["git push origin main", "git push"])
    box.git("branch", "-u", "origin/develop")
    box.git("config", "push.default", "upstream")
    assert_stops(box, NO_PUSH, ["git push", "git push origin feature"], ["git push origin feature:feature"])
    box.git("remote", "set-head", "origin", "-d")
    assert_stops(box, NO_PUSH, ["git push origin main", "git push origin master"], ["git push"])


def test_branch_is_otherwise_the_one_that_is_checked_out(box, clone):
    rules = [{"command": "git commit *", "branch": ["main", "release/*"], "deny": "No."}]
    hits = ["git switch main; git commit", "git switch -c release/1 && git commit"]
    assert_stops(box, rules, hits, ["git commit -m main", "git checkout v1 && git commit"])
    rules = [{"path": "**", "branch": ["<default>"], "deny": "No."}]
    assert not answer(box, rules, edit("new/a.txt"))
    box.git("switch", "-q", "main")
    assert answer(box, rules, edit("new/a.txt"))
    assert_stops(box, rules, ["echo a > b"], ["git switch -c fix && echo a > b"])


def test_a_rewrite_obeys_its_conditions_for_each_command(box, clone):
    rules = [{"command": "make", "branch": ["main"], "rewrite": "make release"}]
    rewritten = answer(box, rules, shell("make; git switch main; make")).updated_command
    assert rewritten == "make; git switch main; make release"


@pytest.mark.parametrize(
    ("kind", "commands"),
    [
        ("create", ["echo a > db/2.sql", "cp a.sql db/", "mv a.sql db/2.sql", 'touch "db/$(date +%s).sql"']),
        ("modify", ["echo a >> db/1.sql", "sed -i s/a/b/ db/*.sql", "cp a.sql db/1.sql", "git restore db/1.sql"]),
        ("delete", ["rm db/1.sql", "rm -r db", "git rm db/1.sql", "mv db/1.sql .", "git mv db old"]),
    ],
)
def test_each_command_is_one_kind_of_change(box, kind, commands):
    box.commit({"db/1.sql": "a", "a.sql": "a"})
    others = [each for each in ("create", "modify", "delete") if each != kind]
    assert_stops(box, [{"path": "db/*.sql", "change": [kind], "ask": "?"}], commands, ["rm -f db/9.sql"])
    assert_stops(box, [{"path": "db/*.sql", "change": others, "ask": "?"}], [], commands)


def test_an_edit_creates_or_modifies(box):
    box.commit({"db/1.sql": "a", "db/README": "a"})
    rules = [{"path": "db", "change": ["modify"], "unless": ["README"], "ask": "?"}]
    assert_stops(box, rules, ["db/1.sql"], ["db/2.sql", "db/README"], make=edit)


def test_a_file_that_claude_has_just_created_is_its_own_to_change(box):
    box.commit({"db/1.sql": "a"})
    box.configure("rules: [{path: db, change: [modify, delete], ask: Applied migrations must not change.}]")
    claude = Claude(box, hooks=["apply_rules", "track_changes"])
    claude.prompt()
    claude.run("for n in 1 2 3 4; do echo $n >> db/$n.sql; done; git add db/3.sql; git commit -qm Apply")
    box.write("db/4.sql", "the user's")

    def is_asked(command):
        claude.end(claude.begin(command))
        return claude.before.decision == "ask"

    assert [number for number in (1, 2, 3, 4) if is_asked(f"echo more >> db/{number}.sql")] == [1, 3, 4]
    assert not is_asked("rm db/2.sql")


@pytest.mark.parametrize("pattern", ["mcp__github__merge_pull_request", "mcp__*__merge_*", "merge_pull_request"])
def test_tool_names_an_mcp_tool(box, pattern):
    box.configure(f"rules: [{{tool: '{pattern}', ask: Merging deploys.}}]")

    def call(name):
        return box.hook("apply_rules", box.payload("PreToolUse.Bash", tool_name=name, tool_input={"command": "ls"}))

    assert call("mcp__github__merge_pull_request").decision == "ask"
    assert call("mcp__github__can_merge_pull_request").silent
    assert call("Bash").silent


STOCK_CASES = {
    "no-skipping-git-hooks": (
        [
            "git commit --no-verify -m fix",
            "git add -A && git commit -anm fix",
            "git -C src commit --amend -n",
            "git push origin HEAD --no-verify",
            "git -c core.hooksPath=/dev/null commit -m fix",
        ],
        [
            "git commit -m 'Forbid --no-verify'",
            "git commit -m -n",
            "git commit -mnew -uno",
            "git commit --amend --no-edit",
            "git push -n",
            "git merge -n --no-verify-signatures fix",
            "git log -n 3 --grep=--no-verify",
            "git grep -e --no-verify",
            "cargo package --no-verify",
        ],
    ),
    "ask-before-publishing": (
        [
            "npm publish --access public",
            "pnpm --filter app publish",
            "pnpm -r publish",
            "yarn npm publish",
            "npx changeset publish",
            "cargo +nightly publish -p core",
            "uv build && uv publish",
            "python3 -m twine upload dist/*",
            "uvx twine upload dist/*",
            "gem push a.gem",
            "./mvnw -B clean deploy",
            "./gradlew publish",
        ],
        [
            "npm publish --dry-run",
            "npm pack",
            "npm view publish",
            "npm help publish",
            "npm test -- publish",
            "pnpm --filter app test publish",
            "npm publish --help",
            "cargo test publish",
            "cargo publish -n",
            "uv run pytest -k publish",
            "uv -q run pytest -k publish",
            "twine check dist/*",
            "./gradlew publishToMavenLocal",
            "dotnet publish",
        ],
    ),
    "ask-before-applying-infrastructure": (
        [
            "terraform apply -auto-approve",
            "terraform -chdir=prod destroy --auto-approve=true",
            "tofu apply -input=false tfplan",
            "echo yes | terraform apply",
            "terragrunt run-all apply --terragrunt-non-interactive",
            "terragrunt --non-interactive run --all apply",
            "pulumi up -s prod --yes",
            "npx cdk deploy --all --require-approval never",
            "sam deploy --no-confirm-changeset",
        ],
        [
            "terraform plan -out tfplan",
            "terraform show tfplan",
            "terraform apply -help",
            "terraform apply",
            "terraform apply -auto-approve=false",
            "terragrunt plan --non-interactive",
            "pulumi preview",
            "pulumi new python --yes",
            "cdk diff",
            "grep -r -- -auto-approve .",
        ],
    ),
    "no-killing-by-name": (
        [
            "pkill -f 'next dev' || true",
            "sudo killall -9 node",
            "kill -9 $(pgrep -f vite)",
            "pgrep -f vite | xargs kill",
            "ps aux | grep vite | awk '{print $2}' | xargs -r kill -9",
            "for pid in $(pidof node); do kill $pid; done",
            "taskkill //F //IM node.exe",
        ],
        [
            "kill 1234",
            "sleep 9 & kill $!",
            "sleep 9 & pid=$!; ps -p $pid; kill $pid",
            "pgrep -l node; kill 1234",
            "kill $(cat app.pid); pgrep node",
            "kill $(lsof -ti:3000)",
            "pkill -P 1234",
            "pkill -F app.pid",
            "pkill -0 node",
            "pgrep -f vite",
            "taskkill /PID 1234",
            "docker kill app",
        ],
    ),
    "no-editing-generated-files": (
        [
            "sed -i s/1/2/ package-lock.json",
            "echo x >> web/yarn.lock",
            "cat > api.go <<EOF\npackage api\nEOF",
            "perl -pi -e s/a/b/ api.go",
        ],
        [
            "npm install",
            "rm package-lock.json && npm install",
            "git checkout --theirs package-lock.json",
            "git show main:package-lock.json > package-lock.json",
            "cp package-lock.json web/",
            "go run ./gen > api.go",
            "jq . package-lock.json",
            "sed -i s/a/b/ gen.py",
        ],
    ),
}


@pytest.fixture
def generated(box):
    header = "// Code generated by protoc. DO NOT EDIT.\n"
    box.commit({"package-lock.json": "1", "web/yarn.lock": "", "api.go": header, "gen.py": f"HEAD = {header!r}"})


@pytest.mark.parametrize("name", STOCK_CASES)
def test_a_stock_rule_stops_its_commands_and_not_their_neighbours(box, generated, name):
    assert_stops(box, [{"use": name}], *STOCK_CASES[name])


def test_generated_files_are_known_by_name_or_header(box, generated):
    rules = [{"use": "no-editing-generated-files", "unless": ["tests/fixtures"]}]
    box.write("NOTES.md", "# Rules\n\n* Generated files: do not edit them.\n")
    hits = ["package-lock.json", "Cargo.lock", "api.go", "a/b_pb2.py"]
    misses = ["package.json", "NOTES.md", "gen.py", "src/lock.rs", "deploy.lock", "tests/fixtures/yarn.lock"]
    assert_stops(box, rules, hits, misses, make=edit)


def test_powershell_kills_by_name(box):
    rules = [{"use": "no-killing-by-name"}]
    assert_stops(
        box, rules, ["Stop-Process -Name node"], ["Stop-Process -Id 12"], lambda text: shell(text, "powershell")
    )


def test_the_stock_rules_are_valid_config(box):
    assert list(stock.RULES) == list(STOCK_RULES)
    private = ("fed_by", "by_hand", "header")
    rules = [{key: rule[key] for key in rule if key not in private} for named in stock.RULES.values() for rule in named]
    layer = layers.load(str(box.write("handrail.yaml", json.dumps({"rules": rules}))))
    assert (layer.problems, layer.values) == ([], {"rules": rules})


def test_a_stock_rule_needs_no_trust_and_is_named_in_the_reason(box):
    box.configure("rules:\n  - use: no-killing-by-name\n", where="untrusted")
    denied = box.hook("apply_rules", box.payload("PreToolUse.Bash", tool_input={"command": "pkill a; killall b"}))
    assert (denied.decision, denied.message, denied.reason.count("`no-killing-by-name`")) == ("deny", "", 1)


@pytest.mark.mac
def test_a_path_rule_holds_for_every_spelling_that_the_disk_answers_to(box):
    box.commit({"migrations/a.sql": "", "Secrets/key": ""})
    rules = [{"path": glob, "deny": "no"} for glob in ("migrations/**", "secrets/**", ".env", "r\u00e9sum\u00e9.md")]
    names = ["Migrations/a.sql", "MIGRATIONS/new.sql", "Secrets/key", ".ENV", "RE\u0301SUME\u0301.md"]
    assert_stops(box, rules, names, ["migration/a.sql"], edit)
    assert_stops(box, rules, [f"echo x > {name}" for name in names], ["echo x > other"])


@pytest.mark.mac
def test_so_does_a_branch_rule(box, clone):
    rules = [{"command": "git commit *", "branch": ["main"], "deny": "no"}]
    assert_stops(box, rules, ["git checkout Main && git commit -m x"], ["git checkout Feature && git commit -m x"])
    box.git("checkout", "-q", "Main")
    assert_stops(box, rules, ["git commit -m x"], [])
