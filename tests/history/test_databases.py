import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing

import pytest

from tests.support import ROOT
from tests.support.tracking import shell
from tests.support.undo import files_in, handrail, steps, undo


def connect(box, script=""):
    database = sqlite3.connect(box.project / "app.db", isolation_level=None, check_same_thread=False)
    database.executescript(script)
    return closing(database)


def table(value, mode="wal"):
    return f"pragma journal_mode={mode}; create table t(x); insert into t values('{value}');"


def crash_after(box, script):
    """Leave the journals behind, as a killed program does."""
    code = "import os, sqlite3, sys; d = sqlite3.connect('app.db'); d.executescript(sys.argv[1]); os._exit(0)"
    subprocess.run([sys.executable, "-c", code, script], cwd=box.project, check=True)


def rows(box):
    with connect(box) as database:
        assert database.execute("pragma integrity_check").fetchall() == [("ok",)]
        return [value for (value,) in database.execute("select x from t")]


DELETE = "rm -f app.db*"


@pytest.mark.parametrize("mode", ["wal", "delete"])
def test_one_at_rest_is_only_read_and_returns_byte_for_byte(box, claude, mode):
    with connect(box, table("old", mode)):
        pass
    before = files_in(box.project)
    claude.run("true")
    assert files_in(box.project) == before
    claude.run(DELETE)
    undo(box)
    assert files_in(box.project) == before


@pytest.mark.parametrize("has_index", [True, False])
@pytest.mark.parametrize("is_tracked", [True, False])
def test_commits_that_are_only_in_the_log_are_saved(box, claude, is_tracked, has_index):
    with connect(box, table("committed")):
        pass
    if is_tracked:
        box.commit()
        time.sleep(0.05)
    claude.run("true")
    crash_after(box, "update t set x='old'")
    if not has_index:
        (box.project / "app.db-shm").unlink()
    claude.run(DELETE)
    undo(box, steps(box)[-1].id)
    assert rows(box) == ["old"]


def test_a_transaction_that_a_crash_cut_short_is_not_saved(box, claude):
    half = "pragma cache_size=1; begin; update t set x='half'; insert into t values(zeroblob(500000));"
    crash_after(box, table("old", "delete") + half)
    claude.run(DELETE)
    undo(box)
    assert rows(box) == ["old"]


def test_the_copy_is_sound_under_a_live_writer(box):
    done = threading.Event()

    def write(database):
        while not done.is_set():
            database.executescript("begin; insert into t values(randomblob(9000)), (1); commit;")
            database.execute("delete from t where rowid in (select rowid from t where x != 'old' limit 2)")

    with connect(box, table("old") + "pragma wal_autocheckpoint=5; pragma synchronous=off;") as database:
        writer = threading.Thread(target=write, args=[database])
        writer.start()
        try:
            for _ in range(4):
                box.hook("track_changes", box.payload("UserPromptSubmit"))
        finally:
            done.set()
            writer.join()
    assert steps(box)
    for step in steps(box):
        shell(
            box, f"{DELETE}; '{sys.executable}' '{ROOT}/scripts/handrail_cli.py' show app.db --at {step.id} > ../copy"
        )
        (box.home / "copy").rename(box.project / "app.db")
        assert len(rows(box)) in (1, 3)


def test_it_does_not_return_beside_the_log_of_its_successor(box, claude):
    with connect(box, table("old")):
        pass
    call = claude.begin()
    shell(box, DELETE)
    crash_after(box, "pragma page_size=512;" + table("new"))
    claude.end(call)
    way_back = undo(box, 1).split()[-1]
    assert rows(box) == ["old"]
    undo(box, way_back)
    assert rows(box) == ["new"]


def test_a_program_that_has_it_open_sees_it_return(box, claude):
    with connect(box, table("old")) as database:
        call = claude.begin()
        database.execute("drop table t")
        claude.end(call)
        assert box.cli("undo", "--yes").returncode == 0
        database.execute("insert into t values('later')")
    assert rows(box) == ["old", "later"]


def test_an_open_one_gets_its_mode_back(box, claude):
    with connect(box, table("old")):
        mode = (box.project / "app.db").stat().st_mode
        claude.call("chmod 666 app.db")
        undo(box, 1)
        assert (box.project / "app.db").stat().st_mode == mode


def test_closing_it_is_no_later_work_but_a_new_row_is(box, claude):
    with connect(box, table("old")) as database:
        call = claude.begin()
        database.execute("delete from t")
        claude.end(call)
    assert "overwrite  app.db" in undo(box, "--dry-run", 1)
    with connect(box, "insert into t values('later')"):
        assert "has changed since" in box.cli("undo", "--yes", "1").stdout
    assert rows(box) == ["later"]


def test_one_in_the_middle_of_a_write_is_left_alone(box, claude):
    with connect(box, table("old")):
        pass
    claude.run("""python3 -c 'import sqlite3; sqlite3.connect("app.db").executescript("update t set x=1")'""")
    with connect(box, "begin; insert into t values('more');") as database:
        done = box.cli("undo", "--yes", "1")
        database.execute("commit")
    assert (done.returncode, "another program has it locked" in done.stdout) == (1, True)
    assert rows(box) == [1, "more"]


def test_a_corrupt_one_can_be_replaced_and_put_back(box, claude):
    with connect(box, table("old")):
        pass
    claude.run(r"printf 'SQLite format 3\0 and then rubbish' > app.db; echo rubbish > app.db-wal")
    corrupt = (box.project / "app.db").read_bytes()
    way_back = undo(box, 1).split()[-1]
    assert rows(box) == ["old"]
    undo(box, way_back)
    assert (box.project / "app.db").read_bytes() == corrupt


def test_a_changed_row_costs_a_few_pieces(box, claude):
    with connect(box, table("old", "delete") + "insert into t values(randomblob(3000000))") as database:
        claude.run("true")
        first = sum(path.stat().st_size for path in box.stored())
        for number in range(10):
            call = claude.begin()
            database.execute("insert into t values(?)", [number])
            claude.end(call)
    assert sum(path.stat().st_size for path in box.stored()) < 1.6 * first
    handrail(box, "rewind", "-y", "app.db")
    assert len(rows(box)) == 2


@pytest.mark.parametrize("script", [DELETE, "echo more >> app.db"])
def test_a_python_that_was_built_without_sqlite_still_saves_and_restores_one(box, claude, monkeypatch, script):
    with connect(box, table("mine", mode="delete")):
        pass
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "sqlite3", None)
        claude.run(script)
        undo(box, 1)
    assert rows(box) == ["mine"]
