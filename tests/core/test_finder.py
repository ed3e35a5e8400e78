import subprocess
import sys
from importlib.machinery import PathFinder

import pytest

from handrail.core.finder import Finder
from tests.support import ROOT

SCRIPTS = ROOT / "scripts"


def described(spec):
    return spec.origin, spec.cached, spec.parent, spec.submodule_search_locations, spec.has_location, spec.loader


def test_it_finds_each_module_as_python_does():
    modules = {file.parent if file.stem == "__init__" else file.with_suffix("") for file in SCRIPTS.glob("*/**/*.py")}
    ours = [module for module in modules if SCRIPTS / "handrail" in module.parents]
    assert len(ours) > 100
    for module in ours:
        asked = ".".join(module.relative_to(SCRIPTS).parts), [str(module.parent)]
        assert described(Finder().find_spec(*asked)) == described(PathFinder.find_spec(*asked))


@pytest.mark.parametrize("name", ["handrail.absent", "handrail.__pycache__", "other.launch"])
def test_it_leaves_other_names_to_python(name):
    assert Finder().find_spec(name, [str(SCRIPTS / "handrail")]) is None


def test_a_package_wins_over_a_module_that_an_older_version_left(box):
    box.write("part.py")
    package = box.write("part/__init__.py")
    assert Finder().find_spec("handrail.part", [str(box.project)]).origin == str(package)


def test_a_hook_searches_none_of_the_subpackages(box):
    code = (
        "import os, sys; from handrail import launch; launch.answer('block_destructive');"
        "print(*map(os.path.basename, sys.path_importer_cache))"
    )
    done = subprocess.run([sys.executable, "-c", code], cwd=SCRIPTS, env=box.env, input=b"?", capture_output=True)
    searched = set(done.stdout.split())
    assert b"handrail" in searched
    assert searched.isdisjoint({b"config", b"host"})
