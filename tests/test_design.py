"""The rules of docs/architecture.md, checked against the source."""

import ast
import graphlib
import json
import re
import subprocess
import sys
from collections import Counter

import pytest

from handrail.cli.install import sources
from handrail.config import Config
from handrail.core.registry import HOOKS
from handrail.host.claude_code import EVENTS, TOOLS
from tests.support import ROOT, installed

PACKAGE = ROOT / "scripts" / "handrail"
MODULES = {path.relative_to(PACKAGE).with_suffix("").parts: path for path in sorted(PACKAGE.rglob("*.py"))}
BASE = {"__version__", "OLDEST_PYTHON", "state", "launch", "interpreters", "core", "host", "config"}
MAY_IMPORT = {
    **dict.fromkeys(("__init__", "state", "launch", "interpreters", "core", "host", "config"), BASE),
    "shell": BASE,
    "simulate": {*BASE, "shell"},
    "toolchain": BASE,
    "history": {*BASE, "shell", "simulate"},
    "expiry": {*BASE, "history"},
    "hooks": {*BASE, "shell", "simulate", "toolchain", "history"},
    "cli": {*BASE, "shell", "simulate", "toolchain", "history", "hooks"},
    "bootstrap": {*BASE, "cli", "history"},
}
HOST_WORDS = re.compile(
    r"CLAUDE_[A-Z]|hook_event_name|hookSpecificOutput|permissionDecision|tool_(input|response|use_id|name)"
    r"|(old|new)_string|originalFile|bashEditDiff|stop_hook_active|your permission settings"
)
# Each of these takes a millisecond or more to import, and a hook's whole start takes about fifteen.
SLOW = {"typing", "dataclasses", "pathlib", "subprocess", "inspect", "shutil", "tempfile", "hashlib", "ast", "signal"}


def imports(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def texts(path):
    """The string literals of a module, apart from docstrings."""
    nodes = list(ast.walk(ast.parse(path.read_bytes())))
    docstrings = {id(node.value) for node in nodes if isinstance(node, ast.Expr)}
    constants = (node for node in nodes if isinstance(node, ast.Constant) and id(node) not in docstrings)
    return [node.value for node in constants if isinstance(node.value, str)]


def test_imports_point_one_way():
    wrong = [
        f"{'.'.join(parts)} imports {'.'.join(name)}"
        for parts, path in MODULES.items()
        for name in imports(path)
        if name[0] == "handrail" and name[1] not in {parts[0], *MAY_IMPORT[parts[0]]}
        if (parts, name[1]) != (("core", "runner"), "expiry")  # it starts that as it starts the hooks
    ]
    assert wrong == []


def test_no_modules_import_each_other_in_a_circle():
    """An import inside a function counts too. One that is only for annotations does not."""
    graph = {}
    for name, path in sources.modules().items():
        named = sources.imports((ROOT / "scripts" / path).read_text(encoding="utf-8"))
        # `from a import b` depends on the module a.b if there is one, and otherwise on a.
        graph[name] = {each if each in sources.modules() else each.rpartition(".")[0] for each in named} - {name}
    assert set(graphlib.TopologicalSorter(graph).static_order()) >= graph.keys()  # a circle raises, with its members


def test_a_class_name_has_one_meaning():
    paths = [*MODULES.values(), *(ROOT / "scripts" / f"{script}.py" for script in HOOKS)]
    nodes = (node for path in paths for node in ast.walk(ast.parse(path.read_bytes())))
    names = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, times in names.items() if times > 1] == []


def test_the_wheel_ships_every_script():
    shipped = re.findall(r'(?m)^"scripts/(\w+\.py)" = ', (ROOT / "pyproject.toml").read_text())
    assert sorted(shipped) == sorted(path.name for path in ROOT.glob("scripts/*.py"))


def test_the_oldest_python_can_read_every_script():
    """The linter lets some newer syntax pass."""
    code = "import ast, sys\nfor path in sys.argv[1:]: ast.parse(open(path, 'rb').read(), path)"
    command = [installed("oldest/bin/python3.9"), "-c", code, *ROOT.glob("scripts/**/*.py")]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_no_hook_imports_another():
    wrong = [
        f"{'.'.join(parts)} imports {'.'.join(name)}"
        for parts, path in MODULES.items()
        for name in imports(path)
        if parts[0] == "hooks" and name[:2] == ["handrail", "hooks"] and name[2] != parts[1]
    ]
    assert wrong == []


def test_the_hosts_words_stay_in_host():
    # "Stop", "Write" and the like are plain words too, so only a text that is nothing else counts.
    names = {*EVENTS, *TOOLS} - {"Bash", "PowerShell"}  # those two also name languages
    wrong = [
        f"{'.'.join(parts)}: {text[:60]}"
        for parts, path in MODULES.items()
        if parts[0] != "host"
        for text in texts(path)
        if text in names or HOST_WORDS.search(text)
    ]
    assert wrong == []


@pytest.mark.parametrize("hook", HOOKS.values(), ids=HOOKS)
def test_a_feature_has_one_name(hook):
    assert hook.feature in Config.declared()
    assert (ROOT / "tests" / "hooks" / hook.feature / "test_hook.py").is_file()


@pytest.mark.parametrize("is_configured", [False, True])
@pytest.mark.parametrize(
    ("event", "packages"),
    [
        ("PreToolUse.Read", {"core", "host", "config", "hooks"}),
        ("PostToolUse.Read", {"core", "host", "config", "hooks"}),
        ("PreToolUse.Bash", {"core", "host", "config", "hooks", "simulate", "history"}),
        ("PostToolUse.Bash", {"core", "host", "config", "hooks", "history"}),
        ("PostToolBatch", {"core", "host", "config", "hooks", "history"}),
    ],
)
def test_what_the_idle_hooks_may_load(box, event, packages, is_configured):
    box.commit({"app.py": "x = 1\n"})
    if is_configured:
        box.configure("format: {exclude: [vendor]}")
    command = [sys.executable, "-ES", "-X", "importtime", ROOT / "scripts/handrail_hooks.py", *HOOKS]
    for _ in range(2):  # the first run fills the caches
        data = json.dumps(box.payload(event)).encode()
        done = subprocess.run(command, input=data, cwd=box.project, env=box.env, capture_output=True, check=True)
    loaded = re.findall(r"(?m)\| +([\w.]+)$", done.stderr.decode())
    ours = [name for name in loaded if name.count(".") > 1 and name.startswith("handrail.")]

    assert done.stdout == b""
    assert SLOW.isdisjoint(loaded)
    assert {name.split(".")[1] for name in ours} <= packages
    assert len(ours) <= 30
