import json
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from handrail.cli.audit.timeline import entries
from handrail.core.paths import project_state_path
from tests.support import posix_only
from tests.support.audit import folder, records
from tests.support.secrets import SECRETS, noise


def record(box, name, **fields):
    answer = box.hook("audit_log", box.payload(name, **fields))
    assert answer.silent, answer
    return records(box)[-1]


@pytest.mark.parametrize(
    ("payload", "expected"),
    [
        ("PreToolUse.Bash", {"type": "call_start", "tool": "Bash"}),
        ("PreSkillShellCommand", {"type": "call_start", "skill": "hi", "input": {"command": "echo nope"}}),
        ("PostToolUse.Bash", {"type": "call", "outcome": "ok", "duration_ms": 75}),
        ("PostToolUse.Read", {"output": {"lines": 2, "characters": 32}}),
        ("PostToolUseFailure.Bash", {"type": "call", "outcome": "failed"}),
        ("PermissionRequest.Bash", {"type": "permission_request", "tool": "Bash"}),
        ("UserPromptSubmit", {"type": "prompt", "prompt": "Go."}),
        ("UserPromptSubmit.task-notification", {"type": "task_report"}),
        ("SessionStart.resume", {"type": "session_start", "source": "resume"}),
        ("SessionEnd.clear", {"type": "session_end", "reason": "clear"}),
        ("SubagentStart", {"type": "subagent_start", "agent": "a94d715db134f2a55"}),
        ("SubagentStop", {"type": "subagent_stop", "agent_type": "general-purpose"}),
        ("PreCompact", {"type": "compaction", "trigger": "manual"}),
        ("ConfigChange", {"type": "config_change", "source": "project_settings"}),
    ],
)
def test_each_event_is_one_record(box, payload, expected):
    written = record(box, payload)
    assert written.items() >= {"v": 1, "session": "session-1", **expected}.items()
    assert len(records(box)) == 1


@pytest.mark.parametrize("payload", ["SubagentStop.compaction", "Stop", "MessageDisplay"])
def test_other_events_leave_nothing(box, payload):
    assert box.hook("audit_log", box.payload(payload)).silent
    assert not records(box)


@pytest.mark.parametrize(
    ("payload", "changed"),
    [
        ("PostToolUse.Edit", ["app.py"]),
        ("PostToolUse.NotebookEdit", ["nb.ipynb"]),
    ],
)
def test_changed_files(box, payload, changed):
    assert record(box, payload)["changed"] == [str(box.project / name) for name in changed]


@pytest.mark.parametrize(
    ("answer", "outcome"),
    [
        ("PreToolUse:Bash hook error: no", "stopped"),
        ("Permission to use Bash with command touch x has been denied.", "stopped"),
        (
            "<tool_use_error>File is in a directory that is denied by your permission settings.</tool_use_error>",
            "stopped",
        ),
        ("<tool_use_error>String to replace not found in file.</tool_use_error>", "failed"),
    ],
)
def test_a_batch_adds_only_the_calls_that_never_ran(box, answer, outcome):
    ran, refused = box.payload("PostToolBatch")["tool_calls"]
    record(box, "PostToolUse.Bash", tool_use_id=ran["tool_use_id"])
    record(box, "PostToolBatch", tool_calls=[ran, {**refused, "tool_response": answer}])
    assert [(r["call"], r["outcome"]) for r in records(box)] == [
        (ran["tool_use_id"], "ok"),
        (refused["tool_use_id"], outcome),
    ]


@pytest.mark.parametrize(("reason", "outcome"), [("permission_denied", "stopped"), ("stop", "unknown")])
def test_an_interrupt_ends_the_open_call(box, reason, outcome):
    for name in ("PreToolUse.Bash", "PostToolUse.Bash"):
        record(box, name, tool_use_id="ran")
    record(box, "PreToolUse.Bash", tool_use_id="cut off earlier")
    record(box, "Interrupt", reason="stop")
    record(box, "PreToolUse.Bash", tool_use_id="a subagent's", agent_id="background")
    record(box, "PreToolUse.Bash", tool_use_id="open")
    assert record(box, "Interrupt", reason=reason)["type"] == "interrupt"
    outcomes = {entry["call"]: entry["outcome"] for entry in entries(records(box)) if "call" in entry}
    assert outcomes == {"ran": "ok", "cut off earlier": "unknown", "a subagent's": "unknown", "open": outcome}


@pytest.mark.parametrize(
    ("event", "fields", "kind", "shown"),
    [
        ("InstructionsLoaded", {"file_path": "/x/CLAUDE.md"}, "instructions_loaded", "/x/CLAUDE.md"),
        ("PostCompact", {"trigger": "auto", "compact_summary": "private"}, "compacted", "auto"),
        ("DirectoryAdded", {"directory": "/other"}, "folder_added", "/other"),
        ("PostModelSwitch", {"from_model": "one", "to_model": "two"}, "model_switch", "two"),
        (
            "PermissionDenied",
            {"tool_name": "Bash", "tool_input": {"command": "x"}, "reason": "risky"},
            "permission_denied",
            "risky",
        ),
    ],
)
def test_the_other_events(box, event, fields, kind, shown):
    written = record(box, "Stop", hook_event_name=event, **fields)
    assert written["type"] == kind
    assert "private" not in str(written)
    assert shown in box.cli("log").stdout


def test_a_command_changed_what_track_changes_saw(box):
    box.commit({"app.py": "1"})
    call = {"tool_input": {"command": "./generate"}, "tool_use_id": "one"}
    box.hook("track_changes", box.payload("PreToolUse.Bash", **call))
    written = box.write("new.py", "2")
    box.hook("track_changes", box.payload("PostToolUse.Bash", **call))
    assert record(box, "PostToolUse.Bash", **call)["changed"] == [str(written)]


def test_worktrees_share_the_log_and_their_older_logs_still_open(box):
    box.commit()
    worktree = box.home / "topic"
    box.git("worktree", "add", "-q", worktree)
    older = {"v": 1, "time": "2026-01-01T00:00:00.000Z", "type": "prompt", "prompt": "older"}
    box.write(project_state_path(str(worktree), "audit", "2026-01-01T000000.000Z.jsonl"), json.dumps(older) + "\n")
    box.hook("audit_log", box.payload("UserPromptSubmit", prompt="at the top"))
    for project in (box.project, worktree):
        entered = box.payload("UserPromptSubmit", prompt="inside", cwd=str(worktree))
        box.hook("audit_log", entered, env={"CLAUDE_PROJECT_DIR": str(project)})
    for place in (box.project, worktree):
        found = map(json.loads, box.cli("log", "--json", cwd=place).stdout.splitlines())
        assert [(entry["prompt"], entry.get("worktree")) for entry in found] == [
            ("older", None),
            ("at the top", None),
            *[("inside", str(worktree))] * 2,
        ]


def test_contents_are_summarised_unless_asked_for(box):
    assert record(box, "PostToolUse.Write.create")["input"]["content"] == {"lines": 2, "characters": 32}
    pushed = record(box, "PostToolUse.Bash", tool_input={"files": [{"path": "a", "content": "x"}]})
    assert pushed["input"] == {"files": [{"path": "a", "content": {"lines": 1, "characters": 1}}]}
    box.configure("audit: {contents: true}")
    assert record(box, "PostToolUse.Write.create")["input"]["content"].startswith("def add")
    assert record(box, "PostToolUse.Bash")["output"] == {"stdout": "hello", "stderr": ""}


@pytest.mark.parametrize("contents", ["false", "true"])
def test_no_secret_reaches_the_disk(box, contents):
    box.configure(f"audit: {{contents: {contents}}}")
    texts = [template.replace("@@", secret, 1) for template, secret in SECRETS]
    together = "\n\n".join(texts)
    nested = {"a": [{"b": texts}], "keys": dict.fromkeys(texts, 1)}
    refused = [
        {"tool_name": "Bash", "tool_use_id": f"id{n}", "tool_input": {"command": text}, "tool_response": text}
        for n, text in enumerate(texts)
    ]
    record(box, "UserPromptSubmit", prompt=together)
    record(box, "PreToolUse.Bash", tool_input={"command": together})
    record(box, "PermissionRequest.Bash", tool_input={"command": together})
    record(box, "PostToolUse.Bash", tool_name="mcp__x__y", tool_input=nested, tool_response=nested)
    record(box, "PostToolUse.Write.create", tool_input={"file_path": "a", "content": together})
    record(box, "PostToolUseFailure.Bash", error=together)
    record(box, "PostToolBatch", tool_calls=refused)

    stored = b"".join(path.read_bytes() for path in box.stored()).decode()
    assert stored.count("[REDACTED:") > 4 * len(SECRETS)
    assert [secret for _, secret in SECRETS if json.dumps(secret[:12])[1:-1] in stored] == []


def test_a_secret_is_removed_before_the_cut_can_split_it(box):
    secret = noise(36)
    command = "x " * 2492 + f"ghp_{secret}" + " y" * 9000 + " the end"
    kept = record(box, "PostToolUse.Bash", tool_input={"command": command})["input"]["command"]
    assert secret[:4] not in kept
    assert "[cut: " in kept
    assert kept.endswith("the end")


def deep(levels):
    return {"a": deep(levels - 1)} if levels else "x"


@pytest.mark.parametrize(
    "fields",
    [
        {"tool_input": {"command": "echo \ud800 \x00 \u2028 é"}},
        {"tool_input": {"command": "token " * 2_000_000}},
        {"tool_input": {"parts": ["key=" * 240_000] * 13}},
        {"tool_input": {"rows": [["cell"] * 400] * 400}},
        {"tool_input": deep(400), "tool_response": deep(400)},
        {"tool_input": {"items": list(range(100_000))}},
        {"tool_input": "text", "tool_response": 5, "duration_ms": "long", "tool_use_id": None},
        {"tool_response": {"stdout": None}},
    ],
    ids=["odd characters", "12 MB", "12 MB in parts", "a table", "deep", "wide", "wrong types", "wrong response"],
)
def test_odd_input_makes_a_small_record_that_can_be_read(box, fields):
    assert len(json.dumps(record(box, "PostToolUse.Bash", **fields))) < 20_000
    for command in (["log", "--file", "x"], ["log"], ["report"]):
        assert box.cli(*command).returncode == 0


def test_parallel_hooks(box):
    payloads = [box.payload("PostToolUse.Bash", tool_use_id=f"id{n}") for n in range(16)]
    with ThreadPoolExecutor(16) as pool:
        answers = pool.map(lambda payload: box.hook("audit_log", payload), payloads)
    assert [answer for answer in answers if not answer.silent] == []
    record(box, "PostToolBatch", tool_calls=payloads)
    assert sorted(r["call"] for r in records(box)) == sorted(payload["tool_use_id"] for payload in payloads)


@posix_only("POSIX modes")
def test_only_the_owner_can_read_it_and_the_project_is_untouched(box):
    record(box, "PostToolUse.Bash")
    assert {stat.S_IMODE(path.stat().st_mode) for path in [box.state, *box.state.rglob("*")]} == {0o600, 0o700}
    assert not list(box.project.iterdir())


def test_a_log_that_cannot_be_written_is_told_once_and_blocks_nothing(box):
    box.write(folder(box), "a file in the folder's place")
    first, second = (box.hook("audit_log", box.payload("PreToolUse.Bash")) for _ in range(2))
    assert (first.status, first.decision) == (0, None)
    assert "audit-log failed" in first.message
    assert second.silent


def test_only_a_trusted_project_can_switch_it_off(box):
    box.configure("audit: {enabled: false}", where="untrusted")
    box.hook("audit_log", box.payload("PostToolUse.Bash"))
    box.configure("audit: {enabled: false}", where="trusted")
    box.hook("audit_log", box.payload("PostToolUse.Bash"))
    assert len(records(box)) == 1


@pytest.mark.parametrize("contents", ["false", "true"])
def test_no_text_of_a_hidden_file_reaches_the_disk(box, contents):
    box.configure(f"audit: {{contents: {contents}}}")
    path = str(box.write(".env", "WORDS=quartz\n"))
    record(box, "PreToolUse.Bash", tool_input={"command": "cat >.env <<E\nWORDS=quartz\nE"})
    refused = {"tool_name": "Bash", "tool_use_id": "refused", "tool_input": {"command": "echo quartz >> .env"}}
    refused["tool_response"] = "Permission to use Bash with command echo quartz >> .env has been denied."
    assert record(box, "PostToolBatch", tool_calls=[refused])["outcome"] == "stopped"
    record(box, "PostToolUse.Write.create", tool_input={"file_path": path, "content": "quartz"})
    record(box, "PostToolUse.Bash", tool_input={"command": "cat .env"}, tool_response={"stdout": "quartz"})
    failed = record(box, "PostToolUseFailure.Bash", tool_input={"command": ". ./.env"}, error="Exit code 2\nquartz")
    assert failed["error"] == "Exit code 2\n[REDACTED:hidden-file]"
    assert "quartz" not in json.dumps(records(box))
