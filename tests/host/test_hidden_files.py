import json
import os

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from handrail.host import claude_permissions, hidden_files
from handrail.host.hidden_files import is_hidden
from tests.support.sandbox import needs_links

SECRET = """
    .env .ENV api/.env.local .env-prod .env_old prod.env .env.bak .env~ .env.2026-01-02 .env2 #.env# .env.swp env.bak
    .env.json .envrc .dev.vars config/master.key master.key.bak tls/server.pem id_rsa id_ed25519_work .id_rsa.swp
    AuthKey_1.p8 release.keystore cert.p12.old .npmrc .netrc .pgpass terraform.tfstate.backup prod.auto.tfvars
    secrets.yaml .streamlit/secrets.toml client_secret_12.json gcp-credentials.json serviceAccountKey.json
    secrets/db deploy/.secrets/a/b.txt .envs/.production/.django .git/config .claude/settings.local.json
    ../.ssh/work ../.aws/credentials ../.kube/config ../.docker/config.json ../.claude/.credentials.json
""".split()
ORDINARY = """
    app.py README.md .env.example .env.local.sample example.env .env.d.ts env.py env.yml environment.yml .environment
    .env/lib/site.cfg id_rsa.pub keys.json hotkey.txt a.keymap secrets.py secrets/store.go docs/secrets.md
    secretary.txt tokenizer.json package.json config/settings.json .claude/settings.json terraform.tfvars.example
""".split()
# A rule in the project's settings, what it hides, and what it does not. tests/e2e shows them to the real Claude Code.
RULES = [
    ("./a.txt", ["a.txt", "sub/a.txt"], ["aa.txt", "../a.txt"]),
    ("/b.txt", ["b.txt"], ["sub/b.txt", ".claude/b.txt"]),
    ("./c/**", ["c/1", "c/x/1", "sub/c/1"], ["cc/1"]),
    ("d/e.txt", ["d/e.txt"], ["sub/d/e.txt"]),
    ("f/", ["f/1", "sub/f/1"], ["ff"]),
    ("**/*.csv", ["1.csv", "sub/.1.csv"], ["1.csvx"]),
    ("Case.txt", ["cASE.txt"], []),
    (r"g \(1\).txt", ["g (1).txt"], ["g 1.txt"]),
    ("h[0-9]?", ["h1a"], ["haa"]),
    ("~/notes/*", ["../notes/1"], ["notes/1"]),
    ("//**/i.txt", ["i.txt", "../i.txt"], []),
]


def restrict(path, *rules, under="deny"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"permissions": {under: rules}}), encoding="utf-8-sig")


def hidden(box, names, project=None):
    return [name for name in names if is_hidden(str(box.project / name), str(project or box.project))]


def test_a_file_is_secret_by_its_name_or_place(box):
    assert hidden(box, [*SECRET, ".env copy", "id_rsa (1)", *ORDINARY]) == [*SECRET, ".env copy", "id_rsa (1)"]


def test_the_folders_above_a_project_make_no_file_secret(box):
    assert not is_hidden("notes.txt", str(box.home / "secrets"))
    assert is_hidden(".env", str(box.home / "examples"))


@pytest.mark.parametrize(("pattern", "named", "others"), RULES)
def test_the_patterns_of_read_rules(box, pattern, named, others):
    restrict(box.project / ".claude/settings.json", f"Read({pattern})")
    assert hidden(box, named + others) == named


def test_an_absolute_rule(box):
    restrict(box.project / ".claude/settings.json", f"Read(//{box.home.as_posix().replace(':', '').lstrip('/')}/a/**)")
    assert hidden(box, ["../a/1", "a/1"]) == ["../a/1"]


@pytest.mark.parametrize("under", ["deny", "ask"])
@pytest.mark.parametrize(
    "settings",
    [
        "../managed/managed-settings.json",
        "../managed/managed-settings.d/10-data.json",
        "../.claude/remote-settings.json",
        "../.claude/settings.json",
        ".claude/settings.json",
        ".claude/settings.local.json",
        "app/.claude/settings.json",
    ],
)
def test_every_settings_file_counts(box, monkeypatch, settings, under):
    monkeypatch.setattr(claude_permissions, "MANAGED_FOLDER", str(box.home / "managed"))
    restrict(box.project / settings, "Read(./data/**)", "Edit(./app/main.c)", "Bash(cat *)", under=under)
    assert hidden(box, ["app/data/1", "app/main.c"]) == ["app/data/1"]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"permissions": {"deny": ["Read"]}}, ["a", "b"]),
        ({"permissions": {"allow": ["Read(a)"]}}, []),
        ({"permissions": {"deny": [None, "Read(", "Read(a)"], "ask": 1}, "sandbox": True}, ["a"]),
        ({"sandbox": {"filesystem": {"denyRead": ["./b"]}}}, ["b"]),
        ([], []),
    ],
)
def test_other_settings(box, settings, expected):
    box.write(".claude/settings.json", json.dumps(settings))
    assert hidden(box, ["a", "b"]) == expected


def test_a_worktree_has_the_local_rules_of_its_main_checkout(box):
    box.commit()
    box.git("worktree", "add", "-q", "../other")
    restrict(box.project / ".claude/settings.local.json", "Read(/data/a)")
    for project in (box.project, box.home / "other"):
        assert hidden(box, ["../other/data/a", "../other/b"], project) == ["../other/data/a"]


@needs_links
def test_a_link_counts_as_its_target(box):
    os.symlink(".env", box.project / "notes")
    assert hidden(box, ["notes"]) == ["notes"]


def test_the_config_adds_and_exempts_files_but_does_not_lift_a_permission(box):
    box.configure("secrets: {paths: [seed.txt], allow: ['tests/**']}")
    restrict(box.project / ".claude/settings.json", "Read(real.pem)")
    assert hidden(box, ["seed.txt", "tests/fake.pem", "tests/real.pem"]) == ["seed.txt", "tests/real.pem"]


@pytest.mark.parametrize("names", hidden_files._KINDS.values())
@settings(max_examples=1000, suppress_health_check=list(HealthCheck))
@given(data=st.data())
def test_the_quick_look_passes_every_name_that_is_hidden(names, data):
    name = data.draw(st.from_regex(names.replace("[^/]*", "").replace(".+", "x"), fullmatch=True))
    assert any(hint in name for hint in hidden_files._HINTS)
