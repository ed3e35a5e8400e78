import json
import os
import shutil
import time
from pathlib import Path

import pytest

from handrail.core.paths import project_state_path
from handrail.history.objects import Objects
from handrail.history.retention import collect, size_of
from handrail.history.store import DAY, store_of
from tests.support.sandbox import Sandbox
from tests.support.tracking import Claude, shell
from tests.support.undo import blob_path, collect_garbage, handrail, steps, undo

SIZE = 200_000


def noise(name, size=SIZE):
    return f"head -c {size} /dev/urandom > {name}"


def store(box):
    return store_of(str(box.project))


def copies(box):
    """For each step, whether all that it replaced can still be read."""
    objects = Objects(store(box))
    return [all(objects.is_sound(each.before) for each in step.files if each.before) for step in steps(box)]


@pytest.fixture
def elsewhere(box, monkeypatch):
    """Works in another project of the same user, perhaps some days later."""

    def visit(days_later=0, script="", name="other"):
        other, later = Sandbox.__new__(Sandbox), time.time() + days_later * DAY
        vars(other).update(vars(box), project=box.home / name)
        other.project.mkdir(exist_ok=True)
        with monkeypatch.context() as patch:
            patch.setenv("CLAUDE_PROJECT_DIR", str(other.project))
            patch.setattr(time, "time", lambda: later)
            claude = Claude(other, session=name, hooks=("track_changes",) if script else ("notify",))
            claude.send("SessionStart.startup")
            if script:
                claude.run(script)
                claude.send("PostToolBatch")
        return other

    return visit


def test_the_middle_of_a_turn_goes_before_its_start_and_that_before_lost_work(box):
    box.configure("checkpoints: {total_mb: 1}")
    shell(box, f"{noise('thesis')}; {noise('data')}")
    claude, first = Claude(box), (box.project / "data").read_bytes()
    for script in ("rm thesis", *[noise("data")] * 8):
        claude.run(script)
        claude.send("PostToolBatch")
    assert copies(box)[:4] == [True, True, False, False]
    assert len(handrail(box, "history", "--json").splitlines()) == 9
    assert size_of(store(box).folder) <= 1_020_000
    handrail(box, "rewind", "--yes")
    assert ((box.project / "data").read_bytes(), (box.project / "thesis").exists()) == (first, True)


def test_the_oldest_lost_work_goes_last_of_all(box):
    box.configure("checkpoints: {total_mb: 1}")
    claude = Claude(box)
    for name in "abcdef":
        shell(box, noise(name))
        claude.run(f"rm {name}")
        claude.send("PostToolBatch")
    lost = [is_sound for step, is_sound in zip(steps(box), copies(box)) if step.losses]
    assert (lost[0], lost[-4:]) == (False, [True] * 4)


def test_an_idle_projects_routine_copies_go_before_anyones_lost_work(box, elsewhere):
    box.configure("checkpoints: {all_projects_mb: 1.5}")
    shell(box, noise("thesis"))
    Claude(box).run("rm thesis")
    idle = elsewhere(script=noise("a", 800_000), name="idle")
    elsewhere(script=noise("a", 800_000), name="busy")
    assert (copies(box), len(steps(idle))) == ([True], 1)
    assert size_of(str(box.state / "histories")) <= 1_500_000


def test_the_copy_of_a_deleted_repository_outlives_pressure(box):
    box.configure("checkpoints: {total_mb: 1}")
    box.commit({"large": os.urandom(1_500_000)})
    claude, commit = Claude(box), box.git("rev-parse", "HEAD")
    for script in ("rm -rf .git", *[f"{noise('a', 400_000)}"] * 3, "rm a"):
        claude.run(script)
        claude.send("PostToolBatch")
    undo(box, 1)
    assert (box.git("rev-parse", "HEAD"), box.git("fsck")) == (commit, "")


def test_a_mirror_keeps_of_what_git_has_dropped_only_what_a_step_needs(box):
    box.commit({"large": os.urandom(1_000_000)})
    shell(box, "git checkout -qb topic; echo work > file; git add file; git commit -qm Work; git checkout -q main")
    claude = Claude(box)
    claude.run("git branch -D topic")
    for number in range(4):
        box.commit({"small": str(number)})
        collect_garbage(box)
        claude.prompt()
    claude.send("SessionStart.startup")
    assert size_of(store(box).folder) < 1_600_000
    undo(box, 1)
    assert box.git("show", "topic:file") == "work"


def test_a_file_that_git_stood_in_for_can_come_back_after_git_has_dropped_it(box):
    box.commit({"file": "work"})
    time.sleep(0.05)  # a newer file is copied
    claude = Claude(box)
    claude.run("touch other")
    shell(box, "git rm -q --cached file; git commit -q --amend --allow-empty -m Without; git reflog expire --all")
    claude.prompt()
    collect_garbage(box)
    claude.prompt()
    store(box).rewrite([])
    collect(store(box), 1e9)
    claude.run("rm file")
    undo(box)
    assert (box.project / "file").read_text() == "work"


def test_a_mirror_is_left_alone_if_the_repository_has_changed_since_the_last_snapshot(box):
    box.commit({"file": "work"})
    Claude(box).run("touch other")
    shutil.rmtree(box.project / ".git")
    collect(store(box), 0)
    undo(box)
    assert box.git("show", "HEAD:file") == "work"


def test_what_killed_writers_left_is_collected(box):
    box.commit({"file": "work"})
    Claude(box).run("echo new > other")
    litter = [box.write(store(box).path(name)) for name in ("objects/00/0", ".a.tmp", "baselines/a/b", "mirrors/a/b")]
    collect(store(box), 1e9)
    assert [path.exists() for path in (*litter, blob_path(box, b"new\n"))] == [False] * 4 + [True]


@pytest.mark.parametrize("garbage", [b"", b"[]", b"\xff{"])
def test_a_store_full_of_garbage_takes_new_steps(box, garbage):
    box.commit({"file": "work"})
    claude = Claude(box)
    claude.run("echo new > other")
    for path in filter(Path.is_file, box.state.rglob("*")):
        path.unlink()
        path.write_bytes(garbage)
    claude.send("SessionStart.startup")
    claude.run("rm other")
    undo(box)
    assert (box.project / "other").read_text() == "new\n"


def test_each_part_of_a_project_that_is_gone_expires_by_that_projects_settings(box, elsewhere):
    box.configure("{audit: {keep_days: 200}, checkpoints: {keep_days: 40}}", where="trusted")
    claude = Claude(box, hooks=("track_changes", "audit_log"))
    claude.send("SessionStart.startup")
    claude.run("echo work > file")
    box.write(project_state_path(str(box.project), "caches/mypy/x"))
    shutil.rmtree(box.project)

    def left(days_later):
        elsewhere(days_later)
        parts = {"cache": "projects/*/caches", "history": "histories/*", "log": "projects/*/audit", "any": "projects/*"}
        return {name for name, pattern in parts.items() if any(box.state.glob(pattern))}

    assert left(10) == {"cache", "history", "log", "any"}
    assert (left(20), len(steps(box))) == ({"history", "log", "any"}, 1)
    assert left(50) == {"log", "any"}
    assert left(201) == set()


def test_an_idle_projects_copies_expire_and_its_numbers_go_on(box, elsewhere):
    box.commit({"file": "work"})
    Claude(box).run("echo secret > .env")
    elsewhere(15)
    assert (steps(box), blob_path(box, b"secret\n").exists(), os.listdir(store(box).path("mirrors"))) == ([], False, [])
    Claude(box).run("touch other")
    assert [step.id for step in steps(box)] == [2]


@pytest.mark.parametrize(("days_later", "is_kept"), [(150, True), (250, False)])
def test_a_log_whose_project_was_never_noted_expires_by_that_projects_setting(box, elsewhere, days_later, is_kept):
    box.configure("audit: {keep_days: 200}", where="trusted")
    record = {"v": 1, "type": "call", "cwd": str(box.project / "src")}
    log = project_state_path(str(box.project), "audit", "2026-01-01T000000.000Z.jsonl")
    box.write(log, json.dumps(record, separators=(",", ":")))
    elsewhere(days_later)
    assert os.path.exists(log) == is_kept


@pytest.mark.parametrize("has_git", [True, False])
def test_a_moved_project_finds_its_history_and_a_copy_does_not_take_it(box, has_git):
    if has_git:
        box.commit({"clean": "committed"})
    for name in ("lost", "deleted later", "src/stays"):
        box.write(name, name)
    Claude(box).run("rm lost")
    assert "nothing to undo" in box.cli("undo", cwd=shutil.copytree(box.project, box.home / "copy")).stderr
    box.project = box.project.rename(box.home / "renamed")
    (box.project / "deleted later").unlink()
    for folder, name in ((".", "lost"), ("src", "deleted later")):
        assert box.cli("undo", "--yes", cwd=box.project / folder).returncode == 0
        assert (box.project / name).read_text() == name
