"""Which files apply where, and how far each is trusted."""

import os
import shutil
import subprocess

import pytest

from handrail.config import load, trust
from handrail.core import git, globs
from handrail.core.paths import base_folder

SHARED, LOCAL = ".claude/handrail.yaml", ".claude/handrail.local.yaml"
LOOSE = "guard: {enabled: false, protected: [mine]}"


@pytest.fixture
def worktree(box):
    box.commit({SHARED: "tests: {command: make}", "backend/a.py": ""})
    box.git("worktree", "add", "-q", ".claude/worktrees/fix")
    return box.project / ".claude/worktrees/fix"


def test_a_subfolder_gets_every_config_above_it_each_with_its_own_globs(box):
    box.write(box.home / ".claude/handrail.yaml", "lint: {timeout_seconds: 1}")
    box.commit(
        {
            SHARED: "guard: {protected: [/data]}\nlint: {timeout_seconds: 2}",
            f"backend/{SHARED}": "guard: {protected: [/uploads]}\nlint: {timeout_seconds: 3}",
            f"frontend/{SHARED}": "guard: {protected: ['*']}",
            "backend/api/a.py": "",
        }
    )
    project = str(box.project / "backend/api")
    config = load(project)

    def is_protected(name):
        return any(globs.matches(glob, str(box.project / name), project) for glob in config.guard.protected)

    names = ["data", "backend/uploads", "uploads", "backend/data", "backend/api/data", "backend/api/uploads"]
    assert list(filter(is_protected, names)) == ["data", "backend/uploads"]
    assert (config.lint.timeout_seconds, config.problems) == (3, [])


def test_nothing_above_the_repository_is_read(box):
    box.write(SHARED, "guard: {level: strict}")
    box.git("init", "-q", "inner")
    assert load(str(box.project / "inner")).guard.level == "standard"


def test_one_approval_serves_the_top_a_subfolder_and_a_worktree(box, worktree):
    assert box.cli("trust", cwd=worktree).returncode == 0
    for top in (box.project, worktree):
        for project in (str(top), str(top / "backend")):
            config = load(project)
            assert (config.tests.command, config.is_trusted) == ("make", True)
            assert base_folder(config.tests.command, project) == str(top)
    box.cli("trust", "--revoke")
    assert (load(str(worktree)).tests.command, load(str(worktree)).is_trusted) == ("", False)


def test_an_approval_of_the_first_release_serves_worktrees_and_outlasts_a_comment(box, worktree):
    box.configure("tests: {command: make}", where="trusted")
    assert load(str(worktree)).tests.command == "make"
    box.write(SHARED, "# Ours\ntests: {command: make}")
    assert load(str(box.project)).tests.command == "make"


def test_approving_one_branchs_command_keeps_the_others(box, worktree):
    box.cli("trust")
    box.write(worktree / SHARED, "tests: {command: just}")
    assert load(str(worktree)).tests.command == ""
    box.cli("trust", cwd=worktree)
    assert [load(str(top)).tests.command for top in (box.project, worktree)] == ["make", "just"]


def test_only_a_new_value_that_needs_trust_waits_for_it(box):
    box.write(SHARED, "tests: {command: make}\nguard: {disable: [database, mcp]}")
    box.cli("trust")
    box.write(SHARED, "# Ours\r\nguard: {disable: [mcp], level: strict}\r\ntests:\r\n  command: 'make'\r\n")
    config = load(str(box.project))
    assert (config.tests.command, config.guard.disable, config.problems) == ("make", ["mcp"], [])

    box.write(SHARED, "tests: {command: make}\nguard: {disable: [mcp, catastrophe]}")
    config = load(str(box.project))
    assert (config.tests.command, config.guard.disable, config.is_trusted) == ("make", ["mcp"], False)
    assert (
        "has changed since you trusted it, so the new values of these are ignored: guard.disable." in config.problems[0]
    )


def test_a_changed_credential_needs_trust_and_is_never_stored(box):
    first, second = "hunter2" * 2, "hunter3" * 2
    box.write(SHARED, f"env: {{variables: {{DB_PASSWORD: {first}}}}}")
    box.cli("trust")
    assert load(str(box.project), fresh=True).env.variables == {"DB_PASSWORD": first}
    assert first not in "".join(path.read_text() for path in box.stored())
    box.write(SHARED, f"env: {{variables: {{DB_PASSWORD: {second}}}}}")
    assert [load(str(box.project)).env.variables for _ in ("read", "cached")] == [{}, {}]


def test_no_project_sets_a_limit_for_all_projects(box):
    box.configure("checkpoints: {all_projects_mb: 1}", where="trusted")
    config = load(str(box.project))
    assert config.checkpoints.all_projects_mb > 1
    assert "ignored outside your user config" in config.problems[0]


def test_a_worktree_uses_the_main_checkouts_uncommitted_configs(box):
    box.commit({".gitignore": ".claude"})
    box.write(SHARED, "guard: {protected: [ours]}")
    box.write(LOCAL, LOOSE)
    box.git("worktree", "add", "-q", box.home / "beside")
    for _ in ("absent", "copied"):
        config = load(str(box.home / "beside"))
        assert (config.guard.enabled, config.guard.protected, config.problems) == (False, ["ours", "mine"], [])
        box.write(box.home / "beside" / LOCAL, LOOSE)


def test_a_local_config_is_trusted_until_git_tracks_it(box, monkeypatch):
    box.commit({SHARED: "guard: {enabled: true}"})
    box.write(LOCAL, LOOSE)
    assert not load(str(box.project)).guard.enabled
    with monkeypatch.context() as patch:
        patch.delattr(git, "is_tracked")  # the answer is cached
        assert not load(str(box.project)).guard.enabled
    box.commit()
    config = load(str(box.project))
    assert (config.guard.enabled, config.guard.protected) == (True, ["mine"])
    assert "may have come with the project" in config.problems[0]
    box.cli("trust")
    assert not load(str(box.project)).guard.enabled


@pytest.mark.parametrize("has_repository", [False, True])
def test_a_local_config_from_an_archive_is_not_trusted(box, has_repository):
    if has_repository:
        box.commit()
    box.write(LOCAL, LOOSE)
    subprocess.run(["tar", "-cf", box.tmp / "app.tar", "--mtime=2020-01-01", "."], cwd=box.project, check=True)
    os.mkdir(box.home / "app")
    subprocess.run(["tar", "-xf", box.tmp / "app.tar"], cwd=box.home / "app", check=True)
    assert load(str(box.home / "app")).guard.enabled


@pytest.mark.parametrize("repository_too", [False, True])
def test_an_extended_attribute_leaves_a_local_config_trusted(box, monkeypatch, repository_too):
    """Adding one moves the change time alone, so the file looks unpacked."""
    box.commit()
    touched = [str(box.write(LOCAL, LOOSE))]
    if repository_too:  # then only having seen the file before tells
        assert trust.is_users_own(touched[0])
        touched.append(str(box.project / ".git" / "description"))
    monkeypatch.setattr(trust, "was_unpacked", touched.__contains__)
    assert trust.is_users_own(touched[0])


def test_one_that_was_unpacked_before_git_init_is_not_trusted(box):
    os.utime(box.write(LOCAL, LOOSE), (1e9 + 0.5, 1e9 + 0.5))
    box.git("init", "-q")
    box.git("commit", "-q", "--allow-empty", "-m", "Start")
    assert load(str(box.project)).guard.enabled


def test_nor_is_one_from_a_zip_that_was_unpacked_without_its_times(box):
    box.commit()
    box.write(LOCAL, LOOSE)
    shutil.unpack_archive(shutil.make_archive(box.tmp / "app", "zip", box.project), box.home / "app")
    assert load(str(box.home / "app")).guard.enabled
