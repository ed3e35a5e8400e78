import json
import os
import signal
import stat
import subprocess
import sys
import time
from pathlib import Path

from handrail.checkpoints import cleanup, content, save, store
from handrail.config import Config
from handrail.core import files
from tests.support import ROOT
from tests.support.mounts import small_disk
from tests.support.sandbox import HOOK_PYTHON
from tests.support.undo import blob_path, checkpoint, ids, undo

# Saves its arguments as a hook would: on the bare standard library.
SAVER = f"""
import sys
sys.path.insert(0, {str(ROOT / "scripts")!r})
import os
from handrail.checkpoints.save import save
from handrail.checkpoints.save_set import SaveSet
from handrail.config import Config
def run():
    save_set = SaveSet()
    save_set.lost = [os.path.abspath(name) for name in sys.argv[1:]]
    call = dict(session_id="s", call_id="", command="rm", decision="ask")
    return save(save_set, project=os.getcwd(), limits=Config().checkpoints, **call).id
"""


def saver(code, *names):
    return [HOOK_PYTHON, "-ES", "-c", SAVER + code, *names]


def folder(box):
    return Path(store.root(str(box.project)))


def test_the_smallest_files_are_held_and_the_rest_are_named(box):
    for name, size in {"large": 900, "small": 100, "middle": 500}.items():
        box.write(name, "x" * size)
    saved = checkpoint(box, ["large", "small", "middle"], max_mb=0.001)
    assert (saved.id, saved.complete, saved.left_out) == (1, False, [str(box.project / "large")])
    (box.project / "middle").unlink()
    (box.project / "large").unlink()
    output = undo(box, status=1)
    assert "Never saved (too large or unreadable): large" in output
    assert "Partly restored" in output
    assert (box.project / "middle").exists()


def test_a_file_that_was_left_out_but_is_untouched_is_not_missed(box):
    box.write("large", "x" * 2000)
    small = box.write("small", "x")
    checkpoint(box, ["large", "small"], max_mb=0.001)
    small.unlink()
    assert "Never saved" not in undo(box)


def test_a_folder_that_was_not_searched_to_its_end_makes_it_partial(box):
    path = box.write("data/seen", "x")
    assert not checkpoint(box, ["data/seen"], unscanned=["data"]).complete
    path.unlink()
    assert "Never saved (too large or unreadable): data\n" in undo(box, status=1)


def test_hand_written_work_goes_before_bulk_data(box, monkeypatch):
    monkeypatch.setattr(content, "MAX_FILES", 8)
    monkeypatch.setattr("handrail.checkpoints.builder._MOST_HAND_WRITTEN", 4)
    box.commit({"staged.py": "1"})
    box.write("staged.py", "2")
    box.git("add", "staged.py")
    written = [box.write(name, "code\n" * 2000) for name in ("src/deep/er/new.py", "notes.md")]
    bulk = [box.write(f"data/{number}/label.txt", "0") for number in range(40)] + [box.write("a.csv", "0")]
    saved = checkpoint(box, written + bulk, staged=["staged.py"])
    assert saved.limit_reached == "more than 8 files"
    assert set(saved.left_out) < set(map(str, bulk))


def test_nothing_is_saved_below_the_floor_of_free_disk_space(box):
    path = box.write("a", "x")
    saved = checkpoint(box, ["a"], min_free_mb=1e12)
    assert (saved.id, saved.left_out) == (None, [str(path)])
    assert "of the disk free" in saved.limit_reached


def test_there_is_no_checkpoint_if_nothing_fits(box):
    box.commit({"large": ""})
    box.write("large", "x" * 2000)
    saved = checkpoint(box, ["large"], touched=["large"], max_mb=0.001)
    assert (saved.id, saved.complete, ids(box)) == (None, False, [])


def test_a_file_that_is_only_moved_does_not_make_it_incomplete(box):
    box.write("large", "x" * 2000)
    box.write("small", "x")
    assert checkpoint(box, ["small"], displaced=["large"], max_mb=0.001).complete
    (box.project / "large").replace(box.project / "small")
    assert "Never saved (too large or unreadable): large" in undo(box, "--dry-run", status=1)


def test_staged_content_and_commits_count_towards_the_limit(box):
    box.commit({"a": "1"})
    for name, size in (("heavy", 50_000), ("light", 10)):
        box.git("switch", "-q", "-c", name, "main")
        box.commit({name: os.urandom(size)})
    box.git("switch", "-q", "main")
    box.write("a", "x" * 50_000)
    box.git("add", "a")
    saved = checkpoint(box, staged=["a"], refs=["refs/heads/heavy", "refs/heads/light"], max_mb=0.01)
    assert sorted(saved.left_out) == [str(box.project / "a"), "refs/heads/heavy"]
    box.git("branch", "-D", "heavy", "light")
    undo(box, status=1)
    assert box.git("branch", "--format=%(refname:short)").split() == ["light", "main"]


def test_the_size_follows_the_loss_and_not_the_history(box):
    box.commit({"large": os.urandom(500_000)})
    box.git("switch", "-q", "-c", "topic")
    box.commit({"small": "x"})
    box.git("switch", "-q", "main")
    checkpoint(box, refs=["refs/heads/topic"], touched=["."])
    assert sum(path.stat().st_size for path in folder(box).rglob("*") if path.is_file()) < 10_000


def test_what_is_not_reached_in_time_is_left_out(box, monkeypatch):
    monkeypatch.setattr(save, "SECONDS", 0)
    path = box.write("a", "x")
    assert checkpoint(box, ["a"]).left_out == [str(path)]


def test_a_file_that_cannot_be_read_is_left_out(box, monkeypatch):
    secret = box.write("secret", "x")
    box.write("plain", "y")

    def refusing(path, *arguments, **options):  # a mode would not stop root
        if path == str(secret):
            raise PermissionError
        return open(path, *arguments, **options)

    monkeypatch.setattr("handrail.checkpoints.content.open", refusing, raising=False)
    saved = checkpoint(box, ["secret", "plain"])
    assert (saved.id, saved.left_out) == (1, [str(secret)])


def test_pipes_and_vanished_files_have_nothing_to_lose(box):
    os.mkfifo(box.project / "pipe")
    saved = checkpoint(box, ["pipe", "vanished"])
    assert (saved.id, saved.complete) == (None, True)


def test_the_store_is_private_and_plain_git_reads_it(box):
    box.write("a", "content")
    checkpoint(box, ["a"])
    assert not any(stat.S_IMODE(path.stat().st_mode) & 0o077 for path in box.state.rglob("*"))
    blob = json.loads((folder(box) / "1/contents.json").read_text())["files"][str(box.project / "a")]["blob"]
    assert box.git(f"--git-dir={folder(box).parent / 'content'}", "cat-file", "blob", blob) == "content"


def test_the_command_is_stored_redacted_and_listed_for_its_session(box):
    token = "ghp_" + "aB3dE6gH9" * 4
    box.write("a")
    checkpoint(box, ["a"], command=f"echo {token} > a")
    (found,) = store.of_session(str(box.project), "session-1")
    assert found.command == "echo [REDACTED:github-token] > a"
    assert store.of_session(str(box.project), "another") == []


def test_old_checkpoints_expire_and_their_ids_are_not_used_again(box, monkeypatch):
    box.write("a")
    now = time.time()
    for day in (0, 10, 15):
        monkeypatch.setattr(time, "time", lambda day=day: now + day * 86400)
        checkpoint(box, ["a"])
    assert ids(box) == [2, 3]
    for number in ids(box):
        files.remove_tree(str(folder(box) / str(number)))
    assert checkpoint(box, ["a"]).id == 4


def test_a_huge_way_back_does_not_cost_the_other_checkpoints(box):
    box.configure("checkpoints: {total_mb: 1}")
    for name in ("a", "b"):
        box.write(name, "mine")
        checkpoint(box, [name])
    box.write("b", os.urandom(2_000_000))
    undo(box)
    assert ids(box) == [1, 2, 3]
    checkpoint(box, ["b"], total_mb=1)
    assert ids(box) == [1, 2, 4]


def test_the_oldest_go_when_the_total_is_exceeded(box):
    for _ in range(4):
        box.write("a", os.urandom(400_000))
        checkpoint(box, ["a"], total_mb=1)
    assert ids(box) == [3, 4]


def test_a_large_file_that_is_saved_again_takes_no_more_room(box):
    path = box.write("a", data := os.urandom(400_000))
    for _ in range(4):
        checkpoint(box, ["a"], total_mb=1)
    assert ids(box) == [1, 2, 3, 4]
    assert list(box.state.rglob("objects/*/*")) == [blob_path(box, data)]
    files.remove_tree(str(folder(box) / "1"))
    path.unlink()
    undo(box)
    assert path.read_bytes() == data


def test_parallel_sessions_get_whole_checkpoints_with_their_own_ids(box):
    names = [box.write(f"file-{number}", f"text {number}").name for number in range(6)]
    code = "print(*(run() for _ in range(5)))"
    children = [subprocess.Popen(saver(code, name), cwd=box.project, stdout=subprocess.PIPE) for name in names]
    given = [list(map(int, child.communicate()[0].split())) for child in children]
    assert sorted(number for each in given for number in each) == ids(box) == list(range(1, 31))
    for number, name in enumerate(names):
        (box.project / name).unlink()
        undo(box, given[number][-1])
        assert (box.project / name).read_text() == f"text {number}"


def test_a_kill_at_any_step_leaves_no_half_checkpoint(box, monkeypatch):
    paths = [box.write(name, name) for name in ("a", "b")]
    code = """
steps = iter(range(int(os.environ["STEPS"])))
def die_at_the_last_step(event, arguments):
    if event in ("os.rename", "os.mkdir") and next(steps, None) is None:
        os.kill(os.getpid(), 9)
sys.addaudithook(die_at_the_last_step)
run()
"""
    later = time.time() + 2 * store.DAY
    monkeypatch.setattr(time, "time", lambda: later)
    left_behind = []
    for steps in range(100):
        files.remove_tree(str(box.state))
        done = subprocess.run(saver(code, "a", "b"), cwd=box.project, env={**box.env, "STEPS": str(steps)})
        if done.returncode != -signal.SIGKILL:
            break
        assert [len(store.find(str(box.project), number).paths()) for number in ids(box)] in ([], [2])
        left_behind += [*box.state.rglob("tmp-*"), *box.state.rglob("objects/*.tmp")]
        cleanup.expire(str(box.project), Config())
        assert not any(path.exists() for path in left_behind)
    assert (done.returncode, bool(left_behind)) == (0, True)
    for path in paths:
        path.unlink()
    undo(box)
    assert [path.read_text() for path in paths] == ["a", "b"]


def test_a_full_disk_raises_and_leaves_nothing(box):
    box.write("small", "x")
    box.write("large", os.urandom(1_000_000))
    code = f"""
from handrail.checkpoints import content
content.free_bytes = lambda path: 1e15  # another program fills it meanwhile
try:
    run()
except OSError as error:
    names = [name for _, folders, names in os.walk({str(box.state)!r}) for name in folders + names]
    print(error.strerror, [name for name in names if "tmp" in name or name == "about.json"])
"""
    command = [*small_disk(box, box.state), *saver(code, "small", "large")]
    done = subprocess.run(command, cwd=box.project, capture_output=True, text=True)
    assert done.stdout == "No space left on device []\n", done.stderr


def test_an_undo_onto_a_full_disk_leaves_the_file_as_it_is(box):
    box.write("disk/file", os.urandom(1_000_000))
    checkpoint(box, ["disk/file"])
    script = 'echo now > disk/file; "$@" undo --yes; echo "status $?"; ls -A disk; cat disk/file'
    cli = (sys.executable, ROOT / "scripts/handrail_cli.py")
    command = [*small_disk(box, box.project / "disk"), "sh", "-c", script, "sh", *cli]
    done = subprocess.run(command, cwd=box.project, capture_output=True, text=True)
    assert done.stderr == "Cannot restore disk/file: No space left on device.\n"
    assert done.stdout.endswith("status 1\nfile\nnow\n")


def test_a_corrupt_repository_does_not_cost_the_files(box):
    box.commit({"a": "1"})
    path = box.write("a", "mine")
    box.write(".git/index", "garbage")
    saved = checkpoint(box, ["a"], staged=["a"], touched=["."])
    assert (saved.id, saved.left_out) == (1, [str(box.project / ".git")])
    path.unlink()
    undo(box, status=1)
    assert path.read_text() == "mine"
