import json

import pytest

from tests.host.test_hidden_files import RULES, hidden, restrict
from tests.support.host import TOOLS, Call, bash
from tests.support.secrets import noise

TOKEN = "ghp_" + noise(36)
MARK = "[REDACTED:github-token]"


@pytest.fixture(autouse=True)
def project(box):
    box.configure("secrets: {enabled: true}")
    box.write("app.yaml", f"port: 80\ngithub: {TOKEN}\n")
    box.write(".env", f"GITHUB={TOKEN}\n")


def test_a_blocked_prompt_is_neither_sent_nor_echoed(box, host):
    session = host.run(box.project, prompts=[f"Use {TOKEN}", "Read @.env", "Hello."])
    assert len(session.requests) == 1
    assert json.dumps(session.events).count("secret-in-prompt") >= 2
    assert TOKEN not in json.dumps([session.requests, session.side_requests, session.events])


def test_claude_works_on_a_file_without_seeing_or_spoiling_its_credential(box, host):
    path = str(box.project / "app.yaml")
    script = [
        bash("cat app.yaml"),
        bash("cat app.yaml; seq 20000"),
        Call("Grep", {"pattern": "github", "output_mode": "content"}),
        Call("Read", {"file_path": path}),
        Call("Read", {"file_path": str(box.project / ".env")}),
        Call("Write", {"file_path": path, "content": f"port: 81\ngithub: {MARK}\n"}),
        Call("Edit", {"file_path": path, "old_string": "port: 80", "new_string": "port: 81"}),
    ]
    session = host.run(box.project, script, allowed_tools=[*TOOLS, "Grep"])
    *outputs, asked, refused, edited = session.results
    assert [MARK in output.text for output in outputs] == [True] * 4
    assert "secret-file" in asked.text
    assert "redaction-marker" in refused.text
    assert not edited.is_error
    assert (box.project / "app.yaml").read_text() == f"port: 81\ngithub: {TOKEN}\n"
    assert TOKEN not in json.dumps(session.requests)


def test_the_limits_that_the_docs_state(box, host):
    path = str(box.project / "app.yaml")
    failed = host.run(box.project, [bash("cat app.yaml; false")])
    assert TOKEN in failed.results[0].text
    assert "a failed command showed Claude" in json.dumps(failed.events)

    def change():
        box.write("app.yaml", f"port: 8080\ngithub: {TOKEN}\n")
        return bash("true")

    edit = Call("Edit", {"file_path": path, "old_string": "80", "new_string": "81"})
    changed = host.run(box.project, [Call("Read", {"file_path": path}), edit, change])
    assert TOKEN in changed.context


def test_a_commit_with_a_new_credential_is_refused(box, host):
    box.configure("secrets: {enabled: true}")
    box.commit()
    box.write("pay.py", f"KEY = 'sk_live_{noise(24)}'\n")
    [refused] = host.run(box.project, [bash("git add -A && git commit -m Pay")]).results
    assert "secret-in-commit" in refused.text
    assert "pay.py:1" in refused.text
    assert box.git("rev-list", "--count", "HEAD") == "1"


def test_read_rules_hide_the_same_files_as_in_claude_code(box, bare_host):
    restrict(box.project / ".claude/settings.json", *(f"Read({pattern})" for pattern, _, _ in RULES))
    names = [name for _, named, others in RULES for name in named + others]
    reads = [Call("Read", {"file_path": str(box.write(name, "text").resolve())}) for name in names]
    results = bare_host.run(box.project, reads).results
    assert [name for name, result in zip(names, results) if result.is_error] == hidden(box, names)
