"""docs/events.md, against the SDK's types and the code."""

import json
import re
import subprocess
import sys
import textwrap

from handrail.cli.install import recipes
from handrail.core.registry import HOOKS
from handrail.host.claude_code import EVENTS
from tests.recipes.running import NAMES
from tests.support import ROOT, installed

PAGE = (ROOT / "docs" / "events.md").read_text(encoding="utf-8")
ROWS = {event: cells for event, *cells in re.findall(r"(?m)^\| `(\w+)` \|([^|]*)\|([^|]*)\|$", PAGE)}


def test_it_lists_every_event_of_the_sdk():
    types = installed("node_modules/@anthropic-ai/claude-agent-sdk/sdk.d.ts").read_text(encoding="utf-8")
    assert set(ROWS) == set(re.findall(r"'(\w+)'", re.search(r"const HOOK_EVENTS: .*", types)[0]))


def test_each_event_names_what_is_wired_to_it():
    wires = [(name, wire.event) for name in NAMES for wire in recipes.wiring(name, ".", ["python3"])]
    assert {event for _, event in wires} <= set(ROWS)
    for event, (hooks_cell, recipes_cell) in ROWS.items():
        hooks = {hook.name for hook in HOOKS.values() if EVENTS.get(event) in hook.triggers}
        wired = {name.replace("_", "-") for name, its_event in wires if its_event == event}
        assert hooks or wired, event
        assert set(re.findall(r"\[(.*?)\]", hooks_cell)) == hooks, event
        assert set(re.findall(r"`(.*?)`", recipes_cell)) == wired, event


def test_it_describes_every_recipe():
    assert re.findall(r"\(\.\./scripts/recipes/(\w+)\.py\)", PAGE) == NAMES


def test_the_steps_to_a_hook_of_your_own_work(box):
    steps = PAGE.partition("## Write a hook of your own")[2]
    shell = "".join(re.findall(r"```sh\n(.*?)```", steps, re.DOTALL))
    output = subprocess.check_output(["sh", "-ec", shell], cwd=box.project, env={**box.env, "HANDRAIL": str(ROOT)})
    assert json.loads(output)["decision"] == "block"
    box.write(".claude/hooks/test_my_hook.py", textwrap.dedent(re.search(r"```python\n(.*?)```", steps, re.DOTALL)[1]))
    subprocess.run([sys.executable, "-m", "pytest", ".claude/hooks"], cwd=box.project, env=box.env, check=True)
