"""Checkpoints made after the loss, and plans made from stored versions."""

import os
import subprocess

from handrail.checkpoints.plan import planned_files
from handrail.checkpoints.save import ObservedLoss, save_observed

from handrail.checkpoints import content, restore
from handrail.config.schema import Checkpoints
from tests.support.undo import ask_git, blob_path, collect_garbage, files_in, handrail, picture, undo


def stored(box, *names):
    with content.Writer(str(box.project), Checkpoints({})) as writer:
        return {str(box.project / name): writer.put_file(str(box.project / name)) for name in names}


def in_git(box, name):
    entry = {"blob": box.git("rev-parse", f":{name}"), "mode": 0o100644, "repository": str(box.project)}
    return {str(box.project / name): entry}


def publish(box, loss):
    return save_observed(
        loss, project=str(box.project), session_id="s", call_id="c", command="./x", limits=Checkpoints({})
    )


def test_files_staged_content_stashes_and_refs_return(box):
    box.commit({".gitattributes": "*.bat eol=crlf\n", "app.py": "1\n", "run.bat": b"clean\r\n"})
    box.git("switch", "-q", "-c", "topic")
    box.commit({"idea.py": "idea\n"})
    box.git("switch", "-q", "main")
    box.write("app.py", "stashed\n")
    box.git("stash", "-q")
    box.write("app.py", "staged\n")
    box.git("add", "app.py")
    box.write("app.py", "on disk\n")
    before = picture(box.project)

    loss = ObservedLoss()
    loss.files = stored(box, "app.py")
    lost = loss.repository(str(box.project))
    lost.touched = [str(box.project / "run.bat")]
    lost.head = box.git("rev-parse", "HEAD")
    lost.staged["app.py"] = [f"100644 {box.git('rev-parse', ':app.py')} 0"]
    lost.refs["refs/heads/topic"] = box.git("rev-parse", "topic")
    commit, date, message = box.git("stash", "list", "--date=raw", "--format=%H|%gd|%gs").split("|")
    lost.stashes = [{"commit": commit, "date": date[len("stash@{") : -1], "message": message}]
    subprocess.run(
        "git reset --hard; git stash clear; git branch -D topic; rm run.bat",
        shell=True,
        cwd=box.project,
        env=box.env,
        check=True,
    )

    assert publish(box, loss).complete
    collect_garbage(box)
    assert "later work" not in undo(box)
    assert picture(box.project) == before


def test_commits_that_git_pruned_in_the_same_call_return_from_a_stored_pack(box):
    box.commit({"a": "1"})
    box.git("switch", "-q", "-c", "topic")
    box.commit({"idea": "mine"})
    box.git("switch", "-q", "main")
    loss = ObservedLoss()
    lost = loss.repository(str(box.project))
    lost.refs["refs/heads/topic"] = box.git("rev-parse", "topic")
    pack = subprocess.check_output(
        ["git", "pack-objects", "--revs", "--stdout"], input=b"topic\n^main\n", cwd=box.project
    )
    box.git("branch", "-D", "topic")
    collect_garbage(box)
    assert publish(box, loss).left_out == ["refs/heads/topic"]

    with content.Writer(str(box.project), Checkpoints({})) as writer:
        lost.packs = [writer.put_bytes(pack)]
    assert publish(box, loss).complete
    undo(box)
    assert ask_git(box.project, "show", "topic:idea") == ["mine"]


def test_it_does_not_claim_a_copy_that_is_damaged(box):
    paths = [box.write(name, name) for name in ("sound", "damaged")]
    loss = ObservedLoss()
    loss.files = stored(box, *paths)
    blob_path(box, b"damaged").write_bytes(b"")
    for path in paths:
        path.unlink()
    assert publish(box, loss).left_out == [str(paths[1])]
    assert "Partly restored" in undo(box, status=1)


def test_the_preview_tells_what_the_command_wrote_from_later_work(box):
    loss = ObservedLoss()
    loss.files = stored(box, box.write("a", "mine"), box.write("b", "mine"))
    box.write("a", "clobbered")
    publish(box, loss)
    edited = box.write("b", "edited later")
    os.utime(edited, (0, edited.stat().st_mtime + 1))
    assert handrail(box, "undo", "-n").splitlines()[1:4] == [
        "  overwrite  b (edited since: later work)",
        "  overwrite  a",
        "This replaces later work in 1 file, which is saved first.",
    ]


def test_a_plan_from_stored_versions_is_carried_out_and_undone(box):
    box.commit({"clean": "committed"})
    box.write("notes", "mine")
    before = files_in(box.project)
    wanted = {**stored(box, "notes"), **in_git(box, "clean"), str(box.project / "new/file"): None}
    for name in ("clean", "notes", "new/file"):
        box.write(name, "Claude's")
    after = files_in(box.project)

    with planned_files(str(box.project), wanted, title="", command="x", new_folders=[str(box.project / "new")]) as plan:
        way_back = restore.save_what_it_replaces(plan, 1)
        assert restore.restore(plan, iter) == []
    assert (files_in(box.project), (box.project / "new").exists()) == (before, False)
    undo(box, way_back)
    assert files_in(box.project) == after
