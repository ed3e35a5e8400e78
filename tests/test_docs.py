import re

import pytest

from block_destructive import decide
from handrail.config import Config
from handrail.config.schema import RULE_IDS
from handrail.core.events import ToolCall
from handrail.hooks.guard.examine import examine
from handrail.hooks.guard.other_tools import examine_mcp_call
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def prose(page):
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


@pytest.mark.parametrize("rule", RULE_IDS)
def test_each_rule_has_an_example_that_meets_it(box, rule):
    """The examples are only shown to the guard."""
    box.commit({"app.py": "1\n", "migrations/1.sql": "--\n"})
    box.write("app.py", "2\n")
    [example] = re.findall(rf"(?m)^\| `{rule}` \|.*\| `(.*)` \|$", prose(ROOT / "docs/guard.md"))
    level = "strict" if rule == "strict" else "standard"
    config, project = Config({"guard": {"level": level, "protected": ["migrations"]}}).guard, str(box.project)

    if rule == "mcp":
        evidence = examine_mcp_call(ToolCall("mcp", example), project, project, config)
    else:
        evidence = examine(example, "bash", project, project, config)
    assert decide(evidence, config).rule == rule
