import os
import shutil
import subprocess
import sys

import pytest

from handrail.toolchain.environments import objection, vouches_for
from tests.support import require
from tests.support.editing import RUFF, Editor, fake, install, lay_out, path_with
from tests.support.sandbox import needs_sh


def make_venv(folder):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / ".venv"], check=True)
    return ".venv"


def make_node_modules(folder):
    lay = {"package.json": "{}", "tool/package.json": '{"name": "tool", "bin": "a.js"}', "tool/a.js": ""}
    for name, text in lay.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    command = [require("npm"), "install", "--offline", "--no-audit", f"--cache={folder.parent}/cache", "./tool"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return "node_modules"


@pytest.mark.parametrize(
    ("make", "reason"), [(make_venv, "was made in another folder"), (make_node_modules, "was unpacked or copied")]
)
def test_one_made_here_passes_and_the_same_from_an_archive_does_not(box, make, reason):
    name = make(box.project)
    assert objection(str(box.project / name)) == ""
    box.git("init", "-q")
    assert objection(str(box.project / name)) == ""
    unpacked = box.home / "unpacked"
    unpacked.mkdir()
    subprocess.run(["tar", "--format=ustar", "-cf", box.home / "a.tar", "-C", box.project, "."], check=True)
    subprocess.run(["tar", "-xf", box.home / "a.tar", "-C", unpacked], check=True)
    assert objection(str(unpacked / name)) == reason
    shutil.rmtree(unpacked / ".git")
    assert objection(str(unpacked / name)) == reason
    box.git("init", "-q", cwd=unpacked)
    assert objection(str(unpacked / name)) == reason


def test_a_cache_that_is_restored_into_a_clone_passes(box):
    box.commit()
    programs = box.write("node_modules/.bin/tool").parent
    os.utime(programs, (0, 0))
    assert objection(str(programs.parent)) == ""


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({".venv/pyvenv.cfg": "home = /usr\n"}, "shows no sign that it was installed here"),
        ({".venv/conda-meta/history": ""}, ""),
        ({".venv/conda-meta/history": "", ".venv/bin/pip": "#!/a/bin/python3.12\n"}, "was made in another folder"),
        ({".venv/conda-meta/history": "", ".hg/store": ""}, "may have come with the checkout"),
    ],
)
def test_outside_git(box, files, reason):
    lay_out(box, files)
    assert objection(str(box.project / ".venv")) == reason


def test_a_shipped_formatter_is_not_run_and_the_user_is_told_why(box):
    lay_out(box, RUFF)
    box.write(".venv/bin/ruff", "#!/bin/sh\n: >ran\n").chmod(0o755)
    claude = Editor(box, "auto_format")
    claude.env["PATH"] = path_with(box, "git")
    assert "ruff is not run from .venv, which shows no sign" in claude.write("a.py", "x=1\n").end_batch().message
    assert not (box.project / "ran").exists()


@pytest.mark.parametrize("worktree", ["../other", ".claude/worktrees/other"])
def test_a_worktree_borrows_the_main_checkouts_programs(box, worktree):
    box.commit({"api/ruff.toml": "[format]\n"})
    fake(box, "api/.venv/bin/ruff", "sed 's/x=/x =  /'")
    box.git("worktree", "add", worktree)
    claude = Editor(box, "auto_format")
    claude.write(f"{worktree}/api/a.py", "x=1\n").end_batch()
    assert claude.read(f"{worktree}/api/a.py") == "x =  1\n"


LOADS_CODE = 'require("fs").writeFileSync(process.env.HOME + "/ran", ""); module.exports = {};'
ARRIVALS = {
    "clone": "git clone -q ../theirs guest",
    "submodule": "git -c protocol.file.allow=always submodule add -q ../theirs guest",
    "archive": "tar -C ../theirs --exclude=.git --mtime=2020-01-01 -c . | tar -xC guest",
    "archive with .git": "tar -C ../theirs --mtime=2020-01-01 -c . | tar -xC guest",
    "archive with fresh times": "tar -C ../theirs --exclude=.git --sort=name -c . | tar -xmC guest",
}


def bring_guest(box, arrival, files):
    lay_out(box, {f"../theirs/{name}": text for name, text in files.items()})
    box.write("../theirs/a.js")
    commit = "cd ../theirs; git init -q; git add -A; git commit -qm theirs; cd -"
    command = f"{commit}; {'mkdir guest; ' * ('tar' in arrival)}{arrival}"
    subprocess.run(["sh", "-ec", command], cwd=box.project, env=box.env, check=True)


@needs_sh
@pytest.mark.parametrize("arrival", ARRIVALS.values(), ids=ARRIVALS)
def test_a_guests_config_is_run_by_no_formatter_checker_or_command(box, arrival):
    box.commit({".gitignore": "node_modules"})
    for program in ("prettier", "eslint"):
        install(box, program)
    box.configure("format:\n  commands:\n  - {glob: '*.css', command: 'prettier --stdin-filepath {file}'}\n")
    bring_guest(box, arrival, {"prettier.config.js": LOADS_CODE, "eslint.config.js": LOADS_CODE})
    claude = Editor(box, "lint_gate", "auto_format").write("guest/a.js", "x=1\n").write("guest/a.css", "a{}\n")
    claude.end_batch()
    Editor(box, "lint_gate").stop()
    assert not (box.home / "ran").exists()
    assert claude.read("guest/a.js") == "x=1\n"


@needs_sh
@pytest.mark.parametrize("arrival", ARRIVALS.values(), ids=ARRIVALS)
def test_a_guests_programs_are_not_the_users(box, arrival):
    box.commit()
    shipped = ("node_modules/.bin/prettier", "node_modules/.package-lock.json", "node_modules/prettier/index.js")
    bring_guest(box, arrival, dict.fromkeys(shipped, ""))
    assert objection(str(box.project / "guest/node_modules"))


@needs_sh
def test_an_archive_in_a_project_without_git(box):
    bring_guest(box, ARRIVALS["archive"], {"prettier.config.js": ""})
    own = box.write("web/prettier.config.js")
    modules = str(box.project / "node_modules")
    assert vouches_for(modules, str(own))
    assert not vouches_for(modules, str(box.project / "guest/prettier.config.js"))


@needs_sh
@pytest.mark.parametrize("arrival", ARRIVALS.values(), ids=ARRIVALS)
def test_installing_a_guest_trusts_it(box, arrival):
    box.commit()
    bring_guest(box, arrival, {"prettier.config.js": ""})
    modules = str(box.project / "guest" / make_node_modules(box.project / "guest"))
    assert objection(modules) == ""
    assert vouches_for(modules, str(box.project / "guest/prettier.config.js"))


def test_the_projects_own_configs_are_trusted_in_every_checkout(box):
    box.commit({"web/prettier.config.js": "", "api/a.js": ""})
    box.git("worktree", "add", ".claude/worktrees/other")
    new = [box.write(name) for name in ("prettier.config.js", "api/prettier.config.js")]
    tracked = [box.project / top / "web/prettier.config.js" for top in (".", ".claude/worktrees/other")]
    assert all(vouches_for(str(box.project / "node_modules"), str(config)) for config in new + tracked)


@pytest.mark.parametrize("has_git", [True, False])
@pytest.mark.parametrize(
    ("delay", "is_run"), [(-1, True), (1, False), (3600, True)], ids=["installed", "copied", "edited"]
)
@pytest.mark.parametrize("hook", ["auto_format", "standalone/auto_format"])
@needs_sh
def test_a_project_that_was_copied_with_fresh_times(box, hook, delay, is_run, has_git):
    if has_git:
        box.commit()
    box.write(".prettierrc", "{}")
    fake(box, "node_modules/.bin/prettier", 'touch "$HOME/ran"; cat')
    arrived = (box.project / "node_modules/.package-lock.json").stat().st_mtime + delay
    os.utime(box.write("node_modules/prettier/package.json", "{}"), (arrived, arrived))
    claude = Editor(box, hook)
    claude.env["PATH"] = path_with(box, "git", "touch", "cat")
    claude.write("a.js", "let  a;\n").end_batch()
    assert (box.home / "ran").exists() == is_run
