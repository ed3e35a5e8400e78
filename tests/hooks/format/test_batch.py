import auto_format
from handrail.config import Config
from handrail.hooks.format import batch
from handrail.host.claude_code import read_event
from tests.support.editing import RUFF, Editor, fake, lay_out


def test_a_formatter_that_hangs_is_stopped_and_not_started_again(box, monkeypatch):
    monkeypatch.setattr(batch, "SECONDS", 2)
    lay_out(box, RUFF)
    fake(box, ".venv/bin/ruff", "printf 'x ='; exec sleep 60")
    claude = Editor(box, "auto_format").write("a.py", "x=1\n")
    event = read_event(box.payload("PostToolBatch"))
    assert auto_format.handle(event, Config()).message.startswith(
        "handrail: not formatted: ruff took more than 2 s. It is left out"
    )
    assert claude.read("a.py") == "x=1\n"
    fake(box, ".venv/bin/ruff", "touch ran")
    assert claude.write("b.py", "x=1\n").end_batch().silent
    assert not (box.project / "ran").exists()
