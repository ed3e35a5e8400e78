from handrail.config import Config
from handrail.edits.journal import FORMAT, Journal
from handrail.formatting import batch
from handrail.protocol import Event
from tests.support.editing import RUFF, Editor, fake, lay_out


def test_a_formatter_that_hangs_is_stopped_and_its_output_dropped(box, monkeypatch):
    monkeypatch.setattr(batch, "SECONDS", 0.5)
    lay_out(box, RUFF)
    fake(box, ".venv/bin/ruff", "printf 'x ='; exec sleep 60")
    claude = Editor(box, "auto_format").write("a.py", "x=1\n")
    with Journal(Event(box.payload("PostToolBatch")), FORMAT) as journal:
        batch.format_fresh(journal, str(box.project), Config())
    assert claude.end_batch().message == "handrail: not formatted: ruff took more than 0.5 s"
    assert claude.read("a.py") == "x=1\n"
