import json
import os
import shutil
import time
from pathlib import Path

import pytest

from handrail.checkpoints import cleanup, content, store
from handrail.config import Config
from handrail.config.schema import Checkpoints
from handrail.core.paths import project_state_path
from tests.support.undo import blob_path, checkpoint, ids, undo

SIZE = 300_000  # three fit in a megabyte


def lose(box, name, **options):
    path = box.write(name, os.urandom(SIZE))
    checkpoint(box, [name], **options)
    path.unlink()


def snapshot(project, name, size=SIZE, **limits):
    with content.Writer(str(project), Checkpoints(limits), for_snapshot=True) as writer:
        blob = writer.put_bytes(os.urandom(size))
        writer.pin(name, [blob])
    return blob


def pinned(project, *names):
    return [name for name in names if content.blobs_of(str(project)).is_pinned(name)]


def start_session(box, days_later, monkeypatch):
    """In another project."""
    later = time.time() + days_later * store.DAY
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: later)
        cleanup.expire(str(box.write(box.home / "other/file").parent), Config())


def test_snapshots_go_before_lost_work_and_the_oldest_first(box):
    lose(box, "thesis", total_mb=1)
    blobs = [snapshot(box.project, name, total_mb=1) for name in "abcd"]
    assert (ids(box), pinned(box.project, *"abcd")) == ([1], ["c", "d"])
    assert list(map(content.blobs_of(str(box.project)).has, blobs)) == [False, False, True, True]
    lose(box, "notes", total_mb=1)
    lose(box, "plan", total_mb=1)
    assert (ids(box), pinned(box.project, *"abcd")) == ([1, 2, 3], [])
    with pytest.raises(content.NotStoredError):
        snapshot(box.project, "e", total_mb=1)


def test_checkpoints_of_untouched_files_go_before_lost_work(box):
    lose(box, "thesis", total_mb=1)
    for name in "abcd":
        box.write(name, os.urandom(SIZE))
        checkpoint(box, [name], total_mb=1)
    assert ids(box) == [1, 4, 5]


def test_checkpoints_of_refused_commands_go_before_lost_work(box):
    lose(box, "thesis", total_mb=1)
    for name in "abcd":
        box.write("data", os.urandom(SIZE))
        checkpoint(box, ["data"], call=name, total_mb=1)
        call = {"tool_name": "Bash", "tool_input": {}, "tool_use_id": name, "tool_response": "Refused"}
        box.hook("audit_log", box.payload("PostToolBatch", tool_calls=[call]))
    assert ids(box) == [1, 4, 5]


def test_all_projects_share_one_total(box):
    lose(box, "thesis")
    idle, busy = (box.write(f"../{name}/file").parent for name in ("idle", "busy"))
    snapshot(idle, "a", 900_000)
    snapshot(busy, "a", 1_000_000, all_projects_mb=2)
    assert (ids(box), pinned(idle, "a"), pinned(busy, "a")) == ([1], [], ["a"])
    assert cleanup.summary(str(box.project), Checkpoints({})).all_bytes <= 2_000_000


def test_content_that_nothing_names_is_collected_but_not_under_a_writer(box):
    folder = project_state_path(str(box.project))
    with content.Writer(str(box.project), Checkpoints({})) as writer:
        writer.put_bytes(b"garbage")
        kept = writer.put_bytes(b"kept")
        cleanup.collect(folder, 0)
        writer.pin("name", [kept])
    cleanup.collect(folder, 1e9)
    assert list(box.state.rglob("objects/*/*")) == [blob_path(box, b"kept")]


def test_a_snapshot_that_is_replaced_again_and_again_does_not_pile_up(box):
    for _ in range(40):
        snapshot(box.project, "same")
    assert cleanup.summary(str(box.project), Checkpoints({})).project_bytes < 20 * SIZE


def test_saving_again_mends_a_damaged_blob(box):
    path = box.write("a", "text")
    checkpoint(box, ["a"])
    blob_path(box, b"text").write_bytes(b"")
    checkpoint(box, ["a"])
    path.unlink()
    undo(box, 1)
    assert path.read_text() == "text"


@pytest.mark.parametrize(
    "garbage", [b"", b"[]", b"\xff{", b'{"id": "x", "added": [], "files": 1, "path": 1, "marks": 1}']
)
def test_a_store_full_of_garbage_takes_new_checkpoints(box, garbage, monkeypatch):
    lose(box, "first")
    snapshot(box.project, "a")
    for path in filter(Path.is_file, box.state.rglob("*")):
        path.write_bytes(garbage)
    start_session(box, 0, monkeypatch)
    lose(box, "second", total_mb=0.4)
    undo(box)
    assert (box.project / "second").exists()


def test_each_part_of_a_project_that_is_gone_expires_on_its_own_date(box, monkeypatch):
    box.configure("audit: {keep_days: 200}")
    box.hook("audit_log", box.payload("SessionStart.startup"))
    box.hook("block_destructive", box.payload("SessionStart.startup"))
    lose(box, "a", keep_days=40)
    snapshot(box.project, "a")
    folder = Path(project_state_path(str(box.project)))
    box.write(folder / "caches/mypy/x")
    shutil.rmtree(box.project)

    def left(days_later):
        start_session(box, days_later, monkeypatch)
        parts = {"cache": "caches", "pin": "content/pins/*", "blob": "content/objects/*/*", "log": "audit/*.jsonl"}
        return {name for name, pattern in parts.items() if any(folder.glob(pattern))}

    assert left(10) == {"cache", "pin", "blob", "log"}
    assert (left(20), ids(box)) == ({"blob", "log"}, [1])
    assert (left(150), ids(box)) == ({"log"}, [])
    assert (left(201), folder.exists()) == (set(), False)


@pytest.mark.parametrize(("days_later", "is_kept"), [(150, True), (250, False)])
def test_a_log_of_the_first_release_expires_by_its_own_projects_setting(box, monkeypatch, days_later, is_kept):
    box.configure("audit: {keep_days: 200}", where="trusted")
    record = {"v": 1, "type": "call", "cwd": str(box.project / "src")}
    log = Path(project_state_path(str(box.project), "audit", "2026-01-01T000000.000Z.jsonl"))
    box.write(log, json.dumps(record, separators=(",", ":")))
    start_session(box, days_later, monkeypatch)
    assert log.exists() == is_kept


def test_the_summary_names_what_is_not_covered(box):
    lose(box, "a")
    assert cleanup.summary(str(box.project), Checkpoints({})).not_covered == []
    box.write("small")
    checkpoint(box, ["small"], unscanned=["data"])
    summary = cleanup.summary(str(box.project), Checkpoints({"min_free_mb": 1e12}))
    assert (summary.checkpoints, summary.project_bytes // SIZE) == (2, 1)
    assert [sentence.split(":")[0] for sentence in summary.not_covered] == [
        "Nothing is saved",
        "Checkpoint 2 lacks 1 item.",
    ]


def test_the_home_folder_and_all_above_it_are_too_wide(box):
    folders = [box.project, box.home, box.home.parent, box.home.anchor]
    assert [content.is_too_wide(str(folder)) for folder in folders] == [False, True, True, True]
