import os
import subprocess
import sys
import time

from handrail.cli.audit.reader import LogReader
from handrail.core import audit_store
from tests.support import ROOT
from tests.support.audit import append, call, folder, records

WRITER = """
import sys
from handrail.core import audit_store
from handrail.config import Config

settings = Config({"audit": {"rotate_mb": 2}}).audit
sys.stdin.read()
for number in range(625):
    filler = sys.argv[2][-1] * (70_000 if number % 100 == 0 else number)
    record = {"type": "prompt", "session": sys.argv[2], "n": number, "prompt": filler}
    audit_store.append(sys.argv[1], [record], settings)
"""


def commands(reader):
    return [record["call"] for record in reader]


def test_16_writers_lose_none_of_10000_records_while_files_rotate_and_a_reader_follows(box):
    writers = [
        subprocess.Popen(
            [sys.executable, "-c", WRITER, folder(box), str(n)], cwd=ROOT / "scripts", stdin=subprocess.PIPE
        )
        for n in range(16)
    ]
    for writer in writers:
        writer.stdin.close()
    reader = LogReader(str(box.project))
    followed = []
    while any(writer.poll() is None for writer in writers):
        followed += reader
        time.sleep(0.01)
    followed += reader

    assert [writer.returncode for writer in writers] == [0] * 16
    written = records(box)
    assert len(written) == 10_000
    for n in range(16):
        assert [record["n"] for record in written if record["session"] == str(n)] == list(range(625))
    assert all(set(record["prompt"]) == {record["session"][-1]} for record in written)
    assert len(audit_store.log_files(str(folder(box)))) > 3
    assert followed == written


def test_a_torn_line_spoils_neither_the_next_record_nor_the_reader(box):
    append(box, call("one"))
    (path,) = folder(box).glob("*.jsonl")
    with path.open("ab") as log:
        log.write('{"v":1,"time":"é'.encode()[:-1])
    reader = LogReader(str(box.project))
    assert commands(reader) == ["one"]
    append(box, call("two"))
    assert commands(reader) == ["two"]
    assert reader.damaged == 1


def test_a_line_that_is_still_being_written_is_read_once_it_is_whole(box):
    line = audit_store.encode(call("one"), audit_store.timestamp(0))
    path = box.write(folder(box) / audit_store.file_name(audit_store.timestamp(0)), line[:20])
    reader = LogReader(str(box.project))
    assert commands(reader) == []
    path.write_bytes(line)
    assert (commands(reader), reader.damaged) == (["one"], 0)


def test_each_day_has_its_file_and_old_files_expire(box):
    for days in (10, 2):
        then = time.time() - days * 86400
        stamp = audit_store.timestamp(then)
        os.utime(
            box.write(folder(box) / audit_store.file_name(stamp), audit_store.encode(call(f"{days} days"), stamp)),
            (then, then),
        )
    append(box, call("today"), keep_days=5)
    assert commands(records(box)) == ["2 days", "today"]
    assert len(audit_store.log_files(str(folder(box)))) == 2


def test_a_clock_that_was_set_back_keeps_the_order(box):
    stamp = audit_store.timestamp(time.time() + 5 * 86400)
    box.write(folder(box) / audit_store.file_name(stamp), audit_store.encode(call("first"), stamp))
    append(box, call("second"))
    assert commands(records(box)) == ["first", "second"]


def test_times_are_utc():
    assert audit_store.timestamp(86400.25) == "1970-01-02T00:00:00.250Z"
