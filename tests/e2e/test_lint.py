import threading

from tests.support import require
from tests.support.editing import RUFF, slow_tsc
from tests.support.host import Call, bash
from tests.support.terminal import interactive

GATE = "Your edits leave"


def edit(path, old, new):
    return Call("Edit", {"file_path": str(path), "old_string": old, "new_string": new})


def read(path):
    return Call("Read", {"file_path": str(path)})


def test_a_finding_reaches_claude_with_its_line_in_the_formatted_file(box, host):
    require("ruff")
    box.commit(RUFF)
    write = Call("Write", {"file_path": str(box.project / "app.py"), "content": "a=1;b=2;print(typo)\n"})
    session = host.run(box.project, [write])
    assert "app.py:3: F821 Undefined name `typo`" in str(session.requests[1]["messages"])


def test_a_broken_caller_sends_claude_back_and_mending_it_ends_the_turn(box, host):
    require("mypy")
    box.commit({"mypy.ini": "[mypy]\n", "lib.py": "def f(x: int): ...\n", "app.py": "import lib\nlib.f(1)\nlib.old\n"})
    lib, app = box.project / "lib.py", box.project / "app.py"
    script = [[read(lib), read(app)], edit(lib, "int", "str"), "Done.", edit(app, "(1)", "('1')"), "Mended."]
    session = host.run(box.project, script)
    assert len(session.requests) == len(script)
    assert GATE not in str(session.requests[2]["messages"])
    assert "app.py:2: arg-type" in session.context
    assert "app.py:3" not in session.context


def test_a_module_that_a_command_moved_away_sends_claude_back(box, host):
    require("mypy")
    box.commit({"mypy.ini": "[mypy]\n", "pkg/__init__.py": "", "pkg/a.py": "n = 1\n", "app.py": "from pkg import a\n"})
    session = host.run(box.project, [bash("mv pkg/a.py pkg/b.py")])
    assert "app.py:1: attr-defined" in session.context


def test_a_finding_that_claude_keeps_sends_it_back_only_once(box, host):
    require("ruff")
    box.commit({**RUFF, "app.py": "size = 1\n"})
    app = box.project / "app.py"
    script = [read(app), edit(app, "size", "import os\n\nsize"), "Done.", edit(app, "1", "2"), "It stays.", "Hello."]
    session = host.run(box.project, script, prompts=["Go.", "Say hello."])
    assert len(session.requests) == len(script)
    assert "app.py:1: F401" in session.context
    assert not list((host.root / "tmp").glob("handrail-*"))


def test_a_custom_checker_reports_only_the_new_finding(box, host):
    box.configure("lint: {commands: [{glob: '*.tex', command: 'grep -Hn TODO {file}'}]}")
    box.commit({"a.tex": "TODO old\ntext\n"})
    paper = box.project / "a.tex"
    session = host.run(box.project, [read(paper), edit(paper, "text", "TODO new")])
    assert "a.tex:2: grep TODO new" in session.context
    assert "a.tex:1" not in session.context


def test_a_go_compile_error_sends_claude_back(box, host):
    require("go")
    box.commit({"go.mod": "module example.test/m\n\ngo 1.19\n", "m.go": "package m\n\nvar N int = 1\n"})
    source = box.project / "m.go"
    script = [read(source), edit(source, "= 1", "= typo"), "Done.", edit(source, "typo", "2"), "Mended."]
    session = host.run(box.project, script)
    assert len(session.requests) == len(script)
    assert "m.go:3: compile" in session.context


def test_a_commit_with_a_new_type_error_is_refused_once(box, host):
    require("mypy")
    box.commit({"mypy.ini": "[mypy]\n", "app.py": "n: int = 1\n"})
    app, commit = box.project / "app.py", bash("git add -A && git commit -qm Broken")
    script = [read(app), edit(app, "1", "'one'"), commit, commit, "Done."]
    session = host.run(box.project, script)
    assert len(session.requests) == len(script)
    assert "app.py:1: assignment" in session.results[2].text
    assert box.git("log", "--format=%s") == "Broken\nChange"


def test_a_subagent_is_sent_back_for_its_own_findings(box, host):
    require("ruff")
    box.commit(RUFF)
    start = Call("Agent", {"description": "Write", "prompt": "Write app.py.", "run_in_background": False})
    write = Call("Write", {"file_path": str(box.project / "app.py"), "content": "import os\nx=1\n"})
    session = host.run(box.project, [start], subagent=[write, "Written.", "It stays."])
    assert "app.py:1: F401" in str(session.side_requests[-1]["messages"])
    assert "It stays." in session.results[0].text
    assert GATE not in session.context
    assert (box.project / "app.py").read_text() == "import os\n\nx = 1\n"


def test_a_result_that_comes_after_the_stop_wakes_claude(box, host):
    gate = slow_tsc(box)
    write = Call("Write", {"file_path": str(box.project / "app.ts"), "content": "BAD\n"})
    with interactive(box, host, [write, "Written.", "Woken."]) as (api, screen):
        screen.read(until="· done")  # the turn has ended, though tsc cannot have
        assert len(api.requests) == 2
        gate.touch()
        screen.read(until="Woken.")
    assert "app.ts:1: TS2304" in str(api.requests[2]["messages"][-1])


def test_without_a_terminal_the_stop_waits_for_a_slow_checker(box, host):
    gate = slow_tsc(box)
    box.configure("lint: {wait_seconds: 0.1}")
    write = Call("Write", {"file_path": str(box.project / "app.ts"), "content": "BAD\n"})
    session = host.run(box.project, [write, lambda: threading.Timer(3, gate.touch).start() or "Written.", "It stays."])
    assert len(session.requests) == 3
    assert "app.ts:1: TS2304" in session.context


def test_an_edit_and_a_commit_in_one_message_commit_formatted_text(box, host):
    require("ruff")
    box.commit(RUFF)
    write = Call("Write", {"file_path": str(box.project / "app.py"), "content": "a=[ 1,2 ]\n"})
    broken = bash("echo 'print(typo)' >>app.py && git commit -qam Broken")
    session = host.run(box.project, [[write, bash("git add -A && git commit -qm Good")], broken])
    assert "app.py:2: F821" in session.results[2].text
    assert (box.git("show", "HEAD:app.py"), box.git("status", "--short")) == ("a = [1, 2]", "")
