"""The snippets of docs/other-handlers.md, as the page has them."""

import json
import re
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.support import ROOT, require
from tests.support.host import Call, bash

SHORT_GUARD = ROOT / "scripts/standalone/block_destructive.py"
PAGE = (ROOT / "docs" / "other-handlers.md").read_text(encoding="utf-8")
SETTINGS = {re.search(r'"type": "(\w+)"', text)[1]: text for text in re.findall(r"```json\n(.*?)```", PAGE, re.DOTALL)}
SKILL = re.search(r"```markdown\n(.*?)```", PAGE, re.DOTALL)[1]

SCANNER = """
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    given = request.get("params", {})
    verdict = {"decision": "block", "reason": f"scanned {given.get('arguments', {}).get('path')}"}
    result = {
        "initialize": {
            "protocolVersion": given.get("protocolVersion"),
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "scanner", "version": "1"},
        },
        "tools/list": {"tools": [{"name": "scan_file", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": json.dumps(verdict)}]},
    }.get(request["method"])
    if "id" in request:
        answer = {"result": result} if result else {"error": {"code": -32601, "message": "no such method"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
"""


class TeamServer(BaseHTTPRequestHandler):
    def do_POST(self):
        event = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        reason = f"{self.headers['Authorization']} may not {event['tool_input']['command']}"
        verdict = {"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": reason}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"hookSpecificOutput": verdict}).encode())


def validate(box, host, settings):
    manifest = {"name": "snippets", "version": "1.0.0", "description": "Snippets", "author": {"name": "handrail"}}
    box.write(".claude-plugin/plugin.json", json.dumps(manifest))
    box.write("skills/careful/SKILL.md", SKILL)
    box.write("hooks/hooks.json", settings)
    return host.cli("plugin", "validate", "--strict", str(box.project))


@pytest.mark.parametrize("kind", ["http", "prompt", "agent", "mcp_tool", "command"])
def test_the_validator_accepts_each_snippet(box, bare_host, kind):
    done = validate(box, bare_host, SETTINGS[kind])
    assert done.returncode == 0, done.stdout


def test_the_validator_would_notice_a_broken_one(box, bare_host):
    assert validate(box, bare_host, SETTINGS["http"].replace('"url"', '"address"')).returncode


def test_the_team_server_gets_the_event_and_the_token_and_can_refuse(box, bare_host):
    bare_host.env["TEAM_HOOK_TOKEN"] = "made-up"
    with HTTPServer(("127.0.0.1", 0), TeamServer) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        local = SETTINGS["http"].replace("https://hooks.example.com", f"http://127.0.0.1:{server.server_port}")
        assert "example.com" not in local
        box.write(".claude/settings.json", local)
        session = bare_host.run(box.project, [bash("touch a")])
        server.shutdown()
    assert "Bearer made-up may not touch a" in session.results[0].text
    assert not (box.project / "a").exists()


@pytest.mark.parametrize("kind", ["prompt", "agent"])
def test_a_model_is_given_the_prompt_and_the_event(box, bare_host, kind):
    box.write(".claude/settings.json", SETTINGS[kind])
    session = bare_host.run(box.project, ["I will do it later."])
    sent = str(session.side_requests + session.requests[1:])
    assert "If stop_hook_active is true" in sent
    assert '"last_assistant_message":"I will do it later."' in sent


def test_the_mcp_tool_gets_the_path_and_its_verdict_reaches_claude(box, bare_host):
    box.write(".claude/settings.json", SETTINGS["mcp_tool"])
    servers = {"mcpServers": {"scanner": {"command": sys.executable, "args": ["-c", SCANNER]}}}
    write = Call("Write", {"file_path": str(box.project / "a.txt"), "content": "a"})
    session = bare_host.run(box.project, [write], args=[f"--mcp-config={json.dumps(servers)}"])
    assert f"scanned {box.project / 'a.txt'}" in session.context


def test_the_powershell_hook_refuses_one_file_and_passes_another(box, bare_host):
    require("pwsh")
    box.write(".claude/settings.json", SETTINGS["command"])
    box.write(".claude/hooks/keep-designer-files.ps1", re.search(r"```powershell\n(.*?)```", PAGE, re.DOTALL)[1])
    names = ["Menü.Designer.cs", "Menü.cs"]
    writes = [Call("Write", {"file_path": str(box.project / name), "content": "a"}) for name in names]
    session = bare_host.run(box.project, writes)
    assert "Menü.Designer.cs is generated" in session.results[0].text
    assert [path.name for path in box.project.glob("*.cs")] == ["Menü.cs"]


def test_the_guard_holds_once_the_skill_is_used(box, bare_host):
    box.write(".claude/skills/careful/SKILL.md", SKILL)
    box.write(".claude/skills/careful/block_destructive.py", SHORT_GUARD.read_bytes())
    box.commit({"a.txt": "saved"})
    box.write("a.txt", "unsaved")
    session = bare_host.run(box.project, [bash("git reset --hard")], prompts=["/careful"])
    assert "a.txt" in session.results[0].text
    assert (box.project / "a.txt").read_text() == "unsaved"
