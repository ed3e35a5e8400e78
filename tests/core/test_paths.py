import os
import sys

import pytest

from handrail.core.paths import as_on_disk, file_name_for, find_repository, is_within, project_state_path, state_path
from handrail.host.environment import find_project


@pytest.mark.parametrize(
    ("path", "folder", "expected"),
    [("/a/b", "/a", True), ("/a", "/a", True), ("/a", "/", True), ("/ab", "/a", False), ("/a", "/a/b", False)],
)
def test_is_within(path, folder, expected):
    assert is_within(os.path.abspath(path), os.path.abspath(folder)) is expected


def test_in_a_hook_the_host_names_the_project(box):
    assert find_project(str(box.tmp)) == str(box.project)


@pytest.mark.parametrize("sign", [".git/HEAD", ".git", ".claude/handrail.yaml"])
def test_in_a_terminal_the_nearest_sign_names_it(box, monkeypatch, sign):
    monkeypatch.delenv("CLAUDE_PROJECT_DIR")
    box.write(sign)
    assert find_project(str(box.write("src/deep/file").parent)) == str(box.project)


def test_a_folder_that_hooks_have_run_in_is_a_project(box, monkeypatch):
    monkeypatch.delenv("CLAUDE_PROJECT_DIR")
    box.write(".git/HEAD")
    package = box.project / "package"
    os.makedirs(project_state_path(str(package)))
    assert find_project(str(package / "src")) == str(package)


def test_the_home_folder_claims_nothing_below_it(box, monkeypatch):
    monkeypatch.delenv("CLAUDE_PROJECT_DIR")
    box.write(box.home / ".git/HEAD")
    assert find_project(str(box.project)) == str(box.project)


@pytest.mark.parametrize(
    ("platform", "variable", "expected"),
    [
        ("linux", "UNRELATED", ".local/state/handrail"),
        ("linux", "XDG_STATE_HOME", "x/handrail"),
        ("linux", "HANDRAIL_HOME", "x"),
        ("win32", "LOCALAPPDATA", "x/handrail"),
    ],
)
def test_state(box, monkeypatch, platform, variable, expected):
    monkeypatch.setenv(variable, "~/x")
    monkeypatch.setattr(sys, "platform", platform)
    assert state_path() == str(box.home / expected)


def test_names_stay_as_they_are_because_state_is_stored_under_them():
    assert file_name_for("/home/user/my project") == "my-project-54478d58"


@pytest.mark.parametrize("text", ["", "..", "/", "a/../..", "é" * 500, "\ud800", "a\0b"], ids=range(7))
def test_a_name_is_short_and_plain(text):
    name = file_name_for(text)
    assert name.isascii()
    assert name.replace("-", "").isalnum()
    assert len(name) < 60


def test_an_empty_git_folder_makes_no_repository(box):
    box.commit()
    (box.project / "inner" / ".git").mkdir(parents=True)
    assert find_repository(str(box.project / "inner")) == str(box.project)


@pytest.mark.mac
@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("Src/README.md", "Src/README.md"),
        ("src/readme.MD", "Src/README.md"),
        ("SRC/New/File", "Src/New/File"),
        ("R\u00e9sum\u00e9/1", "Re\u0301sume\u0301/1"),
        ("r\u00c9sum\u00e9", "Re\u0301sume\u0301"),
        ("LINK/readme.md", "link/README.md"),
    ],
)
def test_a_path_is_spelt_as_its_disk_has_it(box, given, expected):
    box.write("Src/README.md")
    box.write("Re\u0301sume\u0301/1")
    (box.project / "link").symlink_to("Src")
    assert as_on_disk(str(box.project / given)) == str(box.project / expected)


@pytest.mark.mac
def test_the_spelling_follows_a_rename(box):
    path = box.write("button.js")
    os.utime(box.project, (0, 0))
    assert as_on_disk(str(path)) == str(path)
    renamed = path.rename(box.project / "Button.js")
    assert as_on_disk(str(path)) == str(renamed)


def test_names_stay_apart_on_a_disk_that_tells_them_apart(box):
    box.write("readme")
    if (box.project / "README").exists():
        pytest.skip("this disk ignores case")
    box.write("README")
    for name in ("readme", "README", "Readme"):
        assert as_on_disk(str(box.project / name)) == str(box.project / name)
