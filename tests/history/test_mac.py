"""The history on a disk that ignores case and Unicode form, and with files that iCloud has evicted."""

import os
import time

import pytest

from handrail.core import files
from handrail.history import inventory
from tests.support.tracking import Claude, shell
from tests.support.undo import blob_path, handrail, picture

DECOMPOSED, COMPOSED = "Re\u0301sume\u0301.md", "R\u00e9sum\u00e9.md"
WORK = "".join(f"my unsaved paragraph {number}\n" for number in range(40))


@pytest.fixture
def claude(box):
    """Git knows `src` and `docs`. The user has since renamed the second in Finder, and has unsaved work all over."""
    box.commit({"README.md": "hi\n", "src/button.js": "code\n", "src/clean.js": "code\n", "docs/a.md": "text\n"})
    shell(box, "mv docs x && mv x Docs")
    for name in ("README.md", "src/button.js", "src/draft.js", "Docs/a.md", DECOMPOSED):
        box.write(name, name + WORK)
    time.sleep(0.05)  # git stands in only for files that are not brand new
    claude = Claude(box, hooks=("block_destructive", "track_changes"))
    claude.prompt()
    return claude


@pytest.mark.mac
@pytest.mark.parametrize("name", ["readme.md", "SRC/Draft.js", "docs/a.md", "Docs/a.md", DECOMPOSED, COMPOSED])
def test_a_write_under_another_spelling_is_told_and_undone(box, claude, name):
    before = picture(box.project)
    assert claude.write(name, "new\n").context
    handrail(box, "undo", "--yes")
    assert picture(box.project) == before


@pytest.mark.mac
@pytest.mark.parametrize("way", ["call", "run"])
@pytest.mark.parametrize(
    "rename",
    [
        "git mv src/button.js src/Button.js",
        "git mv src/clean.js src/Clean.js",
        "mv src/clean.js x && mv x src/Clean.js",
        "mv src/draft.js x && mv x src/Draft.js",
        "mv src x && mv x Src",
        "git mv src x && git mv x Src",
        "mv Docs x && mv x docs && echo more >> docs/a.md",
        f"mv {DECOMPOSED} x && mv x {COMPOSED}",
        "git branch -m main x && git branch -m x Main",
    ],
)
def test_a_rename_of_the_spelling_alone_is_rewound(box, claude, way, rename):
    before = picture(box.project)
    getattr(claude, way)(rename)
    handrail(box, "rewind", "--yes")
    assert picture(box.project) == before


@pytest.mark.mac
@pytest.mark.parametrize("rename", ["mv src/clean.js x && mv x src/Clean.js", "mv src x && mv x Src"])
def test_so_is_one_that_git_does_not_notice(box, claude, monkeypatch, rename):
    monkeypatch.setattr(inventory.Baseline, "suspects", lambda self: [])
    before = picture(box.project)
    assert claude.run(rename).context == ""
    handrail(box, "rewind", "--yes")
    assert picture(box.project) == before


@pytest.mark.mac
@pytest.mark.parametrize("given", ["docs/A.md", "DOCS", COMPOSED])
def test_undo_takes_a_path_in_any_spelling(box, claude, given):
    claude.run(f"echo x > Docs/a.md; echo x > {DECOMPOSED}")
    handrail(box, "undo", "--yes", given)
    assert WORK in (box.project / ("Docs/a.md" if given != COMPOSED else given)).read_text()


@pytest.mark.mac
@pytest.mark.parametrize("loss", ["rm src/draft.js && echo new > src/Draft.js", "rm -r Docs", "rm -r src && mkdir Src"])
def test_a_lost_file_comes_back_under_its_own_spelling(box, claude, loss):
    before = picture(box.project)
    claude.run(loss)
    handrail(box, "rewind", "--yes")
    assert picture(box.project) == before


@pytest.mark.mac
def test_undo_spares_a_later_file_of_the_users_that_differs_only_in_case(box, claude):
    claude.run("rm src/draft.js")
    later = box.write("src/Draft.js", "written later\n")
    box.cli("undo", "--yes")
    assert later.read_text() == "written later\n"


def test_an_evicted_file_is_not_read_and_keeps_the_copy_that_it_has(box, monkeypatch):
    box.commit()
    known, claude = box.write("known.md", WORK), Claude(box)
    time.sleep(0.05)  # a file that has only just been written is read again
    claude.run("true")
    evicted = [known, box.write("cloud.md", "in the cloud"), box.write("far/away.md", "far away").parent]
    monkeypatch.setattr(files, "is_evicted", lambda path: path in map(str, evicted))
    os.chmod(known, known.stat().st_mode)  # eviction moves the change time too

    call = claude.begin()
    known.unlink()
    claude.end(call)
    handrail(box, "undo", "--yes")

    assert known.read_text() == WORK
    assert not any(blob_path(box, text).exists() for text in (b"in the cloud", b"far away"))
