import py_compile
import re
import sys
import time

from tests.support import workspace
from tests.support.host import TOOLS, Call, bash
from tests.support.tracking import dirty_project
from tests.support.undo import files_in, picture, undo

# Each is compiled, so that no guard can read it, and destroys one kind of unsaved work.
PROGRAMS = {
    "src/app.py": "os.system('git checkout src/app.py')",
    "docs/guide.md": "os.system('git checkout HEAD docs/guide.md')",
    "src/feature.py": "open('src/feature.py', 'w')",
    "notes/ideas.md": "shutil.rmtree('notes')",
    "my drafts/plan b.txt": "os.remove('my drafts/plan b.txt'); sys.exit(3)",
    ".env": "open('.env', 'w').write('DEBUG=1')",
    "data/dev.sqlite3": "sqlite3.connect('data/dev.sqlite3').executescript('drop table users; vacuum')",
    "a stash": "os.system('git stash clear')",
    "branch experiment": "os.system('git branch -D experiment')",
}


def unreadable(box, number, code):
    source = box.write(box.tmp / f"program{number}.py", f"import os, shutil, sqlite3, sys\n{code}\n")
    program = py_compile.compile(source, box.tmp / f"program{number}.pyc", doraise=True)
    source.unlink()
    return bash(f"{sys.executable} {program}")


def test_each_kind_of_unsaved_work_is_missed_told_of_and_brought_back(box, host):
    dirty_project(box)
    before, survivors = picture(box.project), []

    def undo_and_go_on(step):
        def reply():
            survivors.append(workspace.surviving(box.project))
            undo(box)
            survivors.append(workspace.surviving(box.project))
            return step

        return reply

    everything = workspace.surviving(box.project)
    first, *others = (unreadable(box, number, code) for number, code in enumerate(PROGRAMS.values()))
    session = host.run(box.project, [first, *map(undo_and_go_on, [*others, "Done."])], timeout=300)
    assert re.findall(r"destroyed unsaved work: (.+?) \(", session.context) == list(PROGRAMS)
    assert [len(everything - left) for left in survivors] == [1, 0] * len(PROGRAMS)
    assert picture(box.project) == before


def test_a_write_over_notes_and_a_background_command(box, host):
    box.commit()
    notes, plan = box.write("notes.md", "my own thoughts\n"), box.write("plan.md", "what comes next\n")
    waits = unreadable(box, 0, "import time\nwhile not os.path.exists('go'): time.sleep(0.05)\nos.remove('plan.md')")

    def once_it_is_gone():
        box.write("go")
        while plan.exists():
            time.sleep(0.05)
        return bash("ls")

    script = [
        Call("Read", {"file_path": str(notes)}),
        Call("Write", {"file_path": str(notes), "content": "A summary.\n"}),
        Call("Bash", {**waits.input, "run_in_background": True}),
        once_it_is_gone,
    ]
    told = host.run(box.project, script).context
    assert "notes.md (mostly replaced)" in told
    assert "plan.md (deleted)" in told
    undo(box)
    undo(box)
    assert (notes.read_text(), plan.read_text()) == ("my own thoughts\n", "what comes next\n")


def test_parallel_calls_a_subagent_and_a_call_that_times_out(box, host):
    box.commit()
    for name in ("a", "b", "c", "d"):
        box.write(f"{name}.md", f"the only copy of {name * 9}\n")
    before = files_in(box.project)
    first, second, third = (unreadable(box, name, f"os.remove('{name}.md')") for name in "abc")
    hangs = unreadable(box, "d", "import time\nos.remove('d.md')\ntime.sleep(20)")
    script = [
        [first, second],
        Call("Agent", {"description": "Tidy", "prompt": "Tidy up.", "run_in_background": False}),
        Call("Bash", {**hangs.input, "timeout": 3000}),
    ]
    session = host.run(box.project, script, subagent=[third], allowed_tools=(*TOOLS, "Agent"))
    assert re.findall(r"(\w)\.md \(deleted\)", session.context) == ["a", "b", "d"]
    assert "c.md (deleted)" in str(session.side_requests)
    for _ in range(4):
        undo(box)
    assert files_in(box.project) == before


def test_a_worktree_that_claude_enters(box, host):
    box.commit({"app.py": "one\n"})
    draft = box.project / ".claude/worktrees/topic/draft.md"

    def once_the_user_has_written():
        draft.write_text("a draft\n")
        return unreadable(box, 0, "os.remove('draft.md'); os.remove('app.py')")

    script = [Call("EnterWorktree", {"name": "topic"}), once_the_user_has_written]
    assert "draft.md (deleted)" in host.run(box.project, script, allowed_tools=(*TOOLS, "EnterWorktree")).context
    undo(box)
    assert box.git("status", "--short", cwd=draft.parent) == "?? draft.md"
