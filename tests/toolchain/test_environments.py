import os
import shutil
import subprocess
import sys

import pytest

from handrail.config import Config
from handrail.hooks.env.discovery import discover
from handrail.toolchain import environments
from tests.support import require
from tests.support.editing import RUFF, Editor, fake, install, lay_out, path_with
from tests.support.sandbox import needs_sh


def objection(environment, project=None):
    return environments.objection.__wrapped__(environment, str(project or os.path.dirname(environment)))


def vouches_for(box, config):
    return environments.vouches_for.__wrapped__(str(box.project / "node_modules"), str(config), str(box.project))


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
    "copy": "cp -r ../theirs guest; rm -rf guest/.git",
    "copy with .git": "cp -r ../theirs guest",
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
    shipped = ("package.json", "node_modules/.bin/prettier", "node_modules/.package-lock.json")
    bring_guest(box, arrival, dict.fromkeys(shipped, ""))
    assert objection(str(box.project / "guest/node_modules"), box.project)


@needs_sh
@pytest.mark.parametrize("repository", ["project", "guest", "both", "none"])
def test_a_copied_tree_runs_nothing_whatever_its_file_times(box, repository):
    if repository in ("project", "both"):
        box.commit({"guest/.gitkeep": "", ".gitignore": "node_modules\n.venv\n"})
    lay_out(box, {f"guest/{name}": "{}" for name in ("package.json", ".prettierrc", "tsconfig.json")})
    lay_out(box, {"guest/ruff.toml": "[format]\n", "guest/.venv/conda-meta/history": ""})
    for program in ("node_modules/.bin/prettier", "node_modules/.bin/tsc", ".venv/bin/ruff", ".venv/bin/python"):
        box.write(f"guest/{program}", '#!/bin/sh\n: >"$HOME/ran"\n').chmod(0o755)
    box.write("guest/node_modules/.package-lock.json", "{}")  # last, as an install writes it
    if repository in ("guest", "both"):
        box.git("init", "-q", cwd=box.project / "guest")
    claude = Editor(box, "auto_format", "lint_gate")
    claude.env["PATH"] = path_with(box, "git")
    claude.write("guest/a.ts", "x=1\n").write("guest/a.py", "x=1\n")
    assert "`git add` its manifest" in claude.end_batch().message
    Editor(box, "lint_gate").stop()
    assert not (box.home / "ran").exists()
    sources = discover(str(box.project / "guest"), str(box.project), Config({}))
    assert [source.is_active for source in sources if "guest" in source.path] == [False, False]


@needs_sh
def test_without_git_only_the_top_has_configs_of_the_users(box):
    assert vouches_for(box, box.write("prettier.config.js"))
    assert not vouches_for(box, box.write("web/prettier.config.js"))


@needs_sh
@pytest.mark.parametrize("arrival", ["copy", "archive", "submodule"])
def test_a_package_whose_manifest_is_tracked_is_the_projects(box, arrival):
    box.commit()
    bring_guest(box, ARRIVALS[arrival], {"package.json": "{}"})
    box.git("add", "guest")
    programs = box.write("guest/node_modules/.bin/tool").parent
    assert objection(str(programs.parent), box.project) == ""


def test_the_projects_own_configs_are_trusted_in_every_checkout(box):
    box.commit({"web/prettier.config.js": "", "api/package.json": ""})
    box.git("worktree", "add", ".claude/worktrees/other")
    new = [box.write(name) for name in ("prettier.config.js", "api/prettier.config.js")]
    tracked = [box.project / top / "web/prettier.config.js" for top in (".", ".claude/worktrees/other")]
    assert all(vouches_for(box, config) for config in new + tracked)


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
