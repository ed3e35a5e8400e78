"""The single scripts, and copying one by hand."""

import ast
import json

from tests.support import ROOT

FOLDER = ROOT / "scripts" / "standalone"
NAMES = sorted(path.stem for path in FOLDER.glob("*.py"))


def source(name):
    return (FOLDER / f"{name}.py").read_text(encoding="utf-8")


def wiring(name):
    docstring = ast.get_docstring(ast.parse(source(name)))
    return json.loads(docstring[docstring.index('{"hooks"') :])


def copy_by_hand(box, name):
    box.write(f".claude/hooks/{name}.py", source(name))
    box.write(".claude/settings.json", json.dumps(wiring(name)))
