import json
import subprocess
import sys

from handrail import __version__
from handrail.config import Config
from tests.support import ROOT


def generate(box, *arguments):
    command = [sys.executable, ROOT / "dev/generate.py", "--into", box.project, *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def test_check_names_stale_files_and_changes_none(box):
    assert generate(box).returncode == 0
    assert generate(box, "--check").returncode == 0
    stale = box.write("hooks/hooks.json")
    done = generate(box, "--check")
    assert done.returncode == 1
    assert done.stderr.split()[-1] == "hooks/hooks.json"
    assert stale.read_bytes() == b""

    reference = (box.project / "docs/config.md").read_text(encoding="utf-8")
    for name, key in Config.declared().items():
        if name == "rules":
            assert all(f"`{inner}`" in (ROOT / "docs/apply-rules.md").read_text() for inner in key.section.declared())
        else:
            assert all(f"`{name}.{inner}`" in reference for inner in key.section.declared())


def test_the_plugin_has_the_packages_version():
    assert json.loads((ROOT / ".claude-plugin/plugin.json").read_text())["version"] == __version__
    assert "version" not in json.loads((ROOT / ".claude-plugin/marketplace.json").read_text())["plugins"][0]
