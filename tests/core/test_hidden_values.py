import pytest

from handrail.core.hidden_text import HIDDEN
from handrail.core.hidden_values import HiddenValues

ENV = """\
# Settings for this machine only
NODE_ENV=production
PORT=3000
SITE=http://localhost:3000
export WORDS="zebra quartz violin maple" # the wallet
RPC=https://rpc.example.test/v2/Mk3vQ9zL # ours
DB=postgres://app:sw0rdfish@db/app
"""


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_values_go_wherever_they_stand_and_plain_ones_stay(box, encoding, newline):
    box.write("api/.env", ENV.replace("\n", newline).encode(encoding))
    box.write("master.key", "bWFkZSB1cCBrZXk=\n".encode(encoding))
    box.write("secrets.json", '{\n  "seed": "f3A9kQ72",\n  "b": 1\n}'.encode(encoding))
    box.write(".envrc", f"export ROOT={box.project}")
    box.write("node_modules/a/.env", "A=ex4mple123")
    secret = [
        "zebra quartz violin maple",
        "https://rpc.example.test/v2/Mk3vQ9zL",
        "sw0rdfish",
        "bWFkZSB1cCBrZXk=",
        "f3A9kQ72",
    ]
    plain = [
        "production",
        "3000",
        "http://localhost:3000",
        "Settings for this machine only",
        "ex4mple123",
        str(box.project),
        5,
    ]
    given = {"secret": [f"use {value}." for value in secret], "plain": plain}
    assert HiddenValues(str(box.project)).removed_from(given) == {"secret": [f"use {HIDDEN}."] * 5, "plain": plain}
