import json
import os

import pytest

from handrail.core import scratch
from handrail.history.journal import LINT, Journal
from handrail.host.claude_code import read_event

# As version 1 wrote them. An update of the plugin can come in the middle of a turn.
FROZEN = {
    "index.json": '{"paths": ["/p/a.py"], "fresh": ["/p/a.py"], "notes": {}}',
    "a-py-5b8568fd.before": "old\n",
    "a-py-5b8568fd.seen": "new\n",
}


@pytest.mark.parametrize(("version", "before"), [(1, [b"old\n"]), (2, [])])
def test_a_stored_journal_is_read_only_by_its_own_version(box, version, before):
    folder = box.tmp / "handrail-edits-sample"
    for name, content in FROZEN.items():
        box.write(folder / name, content)
    pointer = json.dumps({"version": version, "folder": str(folder)})
    box.write(box.state / "sessions/session-1/edits/lint/x-00000000", pointer)
    journal = Journal(read_event(box.payload("Stop")), LINT)
    assert [journal.before(path, b"new\n") for path in journal.fresh] == before


def test_what_a_killed_session_left_is_swept_after_a_day(box, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(box.tmp))
    abandoned, in_use = scratch.create(), scratch.create()
    (box.tmp / "other").mkdir()
    for folder in (abandoned, box.tmp / "other"):
        os.utime(folder, (0, 0))
    latest = scratch.create()
    assert set(map(str, box.tmp.iterdir())) == {in_use, latest, str(box.tmp / "other")}
