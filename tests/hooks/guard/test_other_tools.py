"""MCP tools and leaving a worktree. The calls are only shown to the guard."""

import json
import os

import pytest

import block_destructive as guard
from handrail.config import Config
from handrail.core import runner
from handrail.core.events import Event, FileEdit, ToolCall


def rule(box, tool, given, cwd=None):
    event = box.payload("PreToolUse.Bash", tool_name=tool, tool_input=given, cwd=str(cwd or box.project))
    _, answer, _ = runner.answer(["block_destructive"], json.dumps(event).encode())
    return json.loads(answer)["hookSpecificOutput"]["permissionDecisionReason"].partition(":")[0] if answer else ""


@pytest.mark.parametrize(
    "name",
    "delete_branch reset_branch r2_bucket_delete project-delete DeleteBucket drop-database remove_volumes "
    "delete_repositories delete_database_by_id delete_project_v2 empty_bucket".split(),
)
def test_a_name_that_deletes_a_resource(box, name):
    assert rule(box, f"mcp__cloud__{name}", {"id": "1"}) == "mcp"


@pytest.mark.parametrize(
    "name",
    "delete_comment delete_project_item delete_branch_protection remove_member_from_project list_deleted_projects "
    "preview_delete_database cancel_delete_project clear_project_cache create_branch drag_and_drop".split(),
)
def test_a_name_that_does_not(box, name):
    assert rule(box, f"mcp__cloud__{name}", {"id": "1"}) == ""


@pytest.mark.parametrize(
    ("tool", "given", "expected"),
    [
        ("cloud__manage_database", {"action": "delete"}, "mcp"),
        ("cloud__manage_database", {"action": "list"}, ""),
        ("cloud__delete_project", {"dry_run": True}, ""),
        ("cloud__graphql", {"query": "mutation { projectDelete(id: 1) }"}, "mcp"),
        ("k8s__kubectl_delete", {"resourceType": "namespace"}, "mcp"),
        ("k8s__kubectl_delete", {"resourceType": "pod"}, ""),
        ("postgres__query", {"sql": "DROP TABLE users"}, "database"),
        ("postgres__query", {"sql": "SELECT 'DROP TABLE users'"}, ""),
        ("postgres__explain_query", {"sql": "DELETE FROM users"}, ""),
        ("neon__run_sql_transaction", {"params": {"sqlStatements": ["select 1", "truncate a"]}}, "database"),
        ("shop__query", {"query": "delete from orders"}, "database"),
        ("redis__execute_command", {"command": "FLUSHALL"}, "database"),
        ("wiki__query", {"query": "truncate long text"}, ""),
        ("supabase__search_docs", {"query": "DROP TABLE users"}, ""),
        ("tracker__create_issue", {"title": "DROP TABLE users", "command": "rm -r notes"}, ""),
        ("runner__execute", {"language": "shell", "code": "rm -r notes"}, "unsaved-work"),
        ("runner__execute", {"language": "shell", "code": "rm -r build"}, ""),
        ("runner__execute", {"language": "python", "code": "import shutil; shutil.rmtree('notes')"}, "unsaved-work"),
        ("runner__execute", {"language": "python", "code": "print('rm -r notes')"}, ""),
        ("runner__batch", {"commands": [{"command": "echo 'odd"}, {"command": "rm -rf ~"}]}, "catastrophe"),
        ("runner__run", {"command": "rm", "args": ["a.md"], "cwd": "notes"}, "unsaved-work"),
        ("runner__run", {"command": ["rm", "notes/a.md"]}, "unsaved-work"),
        ("runner__run", {"command": 5, "commands": [None, [1]], "cwd": {}}, ""),
        ("ssh__exec", {"command": "rm -r /srv/uploads"}, "remote-files"),
    ],
)
def test_what_the_input_holds(box, tool, given, expected):
    os.utime(box.write("notes/a.md", "mine\n"), (0, 0))
    assert rule(box, f"mcp__{tool}", given) == expected


def test_the_mcp_rule_can_be_switched_off(box):
    box.configure("guard: {disable: [mcp]}")
    assert rule(box, "mcp__cloud__delete_project", {}) == ""


@pytest.mark.parametrize(
    ("name", "moves_to", "decision"),
    [("notes.md", "", "ask"), ("app.py", "", None), ("notes.md", "ideas.md", None), ("app.py", "notes.md", "ask")],
)
def test_a_patch_that_removes_a_file(box, name, moves_to, decision):
    box.commit({"app.py": "1\n"})
    os.utime(box.write("notes.md", "mine\n"), (0, 0))
    removal = FileEdit(name)
    removal.content, removal.removes_file, removal.moves_to = "", True, moves_to
    event = Event("before_tool", str(box.project), str(box.project))
    event.tool = ToolCall("edit")
    event.tool.edits = [removal]

    response = guard.handle(event, Config())

    assert (response and response.decision) == decision


def test_leaving_a_worktree(box):
    box.commit({"app.py": "1\n"})
    side = box.project / ".claude/worktrees/side"
    box.git("worktree", "add", "-q", side)
    discard = {"action": "remove", "discard_changes": True}
    assert rule(box, "ExitWorktree", discard, side) == ""

    box.write(side / "app.py", "2\n")
    assert rule(box, "ExitWorktree", discard, side) == "unsaved-work"
    assert rule(box, "ExitWorktree", {"action": "keep"}, side) == ""

    box.git("commit", "-qam", "Only on this branch", cwd=side)
    assert rule(box, "ExitWorktree", discard, side) == "unsaved-work"
