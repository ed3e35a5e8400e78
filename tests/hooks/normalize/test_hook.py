import os
import threading
import time

import pytest

from tests.support import posix_only
from tests.support.sandbox import needs_links

MIXED = b"a\r\nb\n"
LF = b"a\nb\n"
CRLF = b"a\r\nb\r\n"
TRIM = "[*]\ntrim_trailing_whitespace = true\n"


def watched(box, name="SessionStart.startup", **fields):
    answer = box.hook("normalize_file", box.payload(name, **fields))
    return [os.path.relpath(path, box.project).replace(os.sep, "/") for path in answer.specific.get("watchPaths", [])]


def report(box, path):
    return box.hook("normalize_file", box.payload("FileChanged.change", file_path=str(path)))


def changed(box, path):
    """The bytes after the host has reported the file, which it does once the file has been still for a while."""
    os.utime(path, (time.time() - 1,) * 2)
    assert report(box, path).silent
    return path.read_bytes()


def test_scripts_and_dotenv_files_are_watched(box):
    expected = [".env", ".envrc", "run.sh", ".github/ci.sh", "bin/setup", "api/deep/prod.env"]
    others = ["app.py", "node_modules/x/a.sh", "web/node_modules/a.sh", ".git/hooks/a.sh", "py/bin/a.sh", "dist/a.sh"]
    for name in expected + others:
        box.write(name, "#!/usr/bin/env bash\r\n")
    box.write("py/pyvenv.cfg")
    box.write("bin/tool", "#!/usr/bin/env python3\n")
    assert watched(box) == expected


@posix_only("named pipes in folders")
def test_pipes_and_linked_folders_are_left_alone(box):
    (box.project / "outside").symlink_to(box.write(box.home / "other/a.sh").parent)
    os.mkfifo(box.project / "pipe")
    os.mkfifo(box.project / "pipe.sh")
    assert report(box, box.project / "pipe.sh").silent
    (box.project / "pipe.sh").unlink()
    assert watched(box) == []


def test_nothing_to_watch(box):
    box.write("app.py")
    assert box.hook("normalize_file", box.payload("SessionStart.startup")).silent


def test_a_dotenv_file_that_is_yet_to_be_copied(box):
    box.write(".env.example")
    assert watched(box) == [".env.example", ".env"]


def test_globs_are_expanded_and_come_first(box):
    for name in ("a.sh", "data/a.csv", "data/a.json", "build/b.csv", "node_modules/c.csv", ".git/config"):
        box.write(name)
    box.configure("normalize: {watch: ['data/*.csv', 'build/*.csv', later.csv, 'node_modules/*', .git/x, data]}")
    assert watched(box) == ["later.csv", "build/b.csv", "data/a.csv", "data/a.json", "a.sh"]


def test_the_list_is_bounded(box):
    for number in range(600):
        box.write(f"data/{number}.csv")
    box.configure("normalize: {watch: ['*.csv']}")
    answer = box.hook("normalize_file", box.payload("SessionStart.startup"))
    assert len(answer.specific["watchPaths"]) == 500
    assert "only the first 500" in answer.message


def test_the_home_folder_is_not_searched(box):
    box.write("a.sh")
    env = {"CLAUDE_PROJECT_DIR": str(box.home)}
    assert box.hook("normalize_file", box.payload("SessionStart.startup"), env=env).silent


def test_the_whole_list_is_returned_after_a_cd(box):
    box.write("run.sh")
    box.write("sub/app.py")
    assert watched(box, "CwdChanged") == ["run.sh"]


@pytest.mark.parametrize(
    ("name", "attributes", "editorconfig", "configured", "expected"),
    [
        ("a.sh", "", "", "", LF),
        (".env.local", "", "", "", LF),
        (".env.bat", "", "", "", MIXED),
        ("a.txt", "", "", "", MIXED),
        ("a.txt", "* text=auto", "", "", MIXED),
        ("a.txt", "* eol=lf", "", "", LF),
        ("a.txt", "", "end_of_line = crlf", "", CRLF),
        ("a.txt", "", "", "lf", LF),
        ("a.sh", "", "", "crlf", CRLF),
        ("a.sh", "", "", "keep", MIXED),
        ("a.sh", "", "end_of_line = lf", "crlf", LF),
        ("a.sh", "", "end_of_line = unset", "", LF),
        ("a.sh", "*.sh text eol=crlf", "end_of_line = lf", "lf", CRLF),
        ("a.sh", "* eol=lf\n*.sh -text", "end_of_line = lf", "lf", MIXED),
        ("a.sh", "*.sh binary", "", "", MIXED),
        ("a.sh", "*.sh working-tree-encoding=SHIFT-JIS", "", "", MIXED),
    ],
)
def test_where_the_policy_comes_from(box, name, attributes, editorconfig, configured, expected):
    box.git("init", "-q")
    box.write(".gitattributes", attributes)
    box.write(".editorconfig", f"[*]\n{editorconfig}\n")
    if configured:
        box.configure(f"normalize: {{watch: ['a.*'], line_endings: {configured}}}")
    assert changed(box, box.write(f"sub/{name}", MIXED)) == expected


def test_git_can_ask_for_crlf_in_a_clean_file(box):
    box.commit({".gitattributes": "*.bat eol=crlf\r\n"})
    assert changed(box, box.write("a.bat", LF)) == CRLF


def test_the_rest_of_editorconfig(box):
    box.write(".editorconfig", "[*]\ncharset=utf-8\ninsert_final_newline=true\ntrim_trailing_whitespace=true\n")
    assert changed(box, box.write("a.sh", b"\xef\xbb\xbfa \r\nb\t")) == LF


def test_line_breaks_in_quoted_fields(box):
    box.configure("normalize: {watch: ['data/*.csv']}", where="untrusted")
    assert changed(box, box.write("data/a.csv", b'1,"a\r\nb"\r\n')) == b'1,"a\r\nb"\n'


@pytest.mark.parametrize(
    "data", [b"#!/bin/sh\r\nexit\r\n\x1f\x8b\0\r\n", "a\r\n".encode("utf-16"), CRLF * 2_000_000], ids=len
)
def test_binaries_utf16_and_huge_files(box, data):
    assert changed(box, box.write("a.sh", data)) == data


@pytest.mark.parametrize("name", ["../outside.sh", "../my project 2/a.sh", "node_modules/a.sh", ".git/hooks/a.sh"])
def test_files_that_are_not_the_projects(box, name):
    path = box.write(name, CRLF)
    assert changed(box, path) == CRLF
    if os.name != "nt":  # where a link takes a privilege
        (box.project / "link.sh").symlink_to(path)
        assert changed(box, box.project / "link.sh") == CRLF


@needs_links
def test_modes_and_links_are_kept(box):
    path = box.write("a.sh", CRLF)
    path.chmod(0o751)
    os.link(path, box.project / "hard.sh")
    (box.project / "soft.sh").symlink_to("a.sh")
    assert changed(box, box.project / "soft.sh") == (box.project / "hard.sh").read_bytes() == LF
    assert (box.project / "soft.sh").is_symlink()
    assert path.stat().st_mode & 0o777 == 0o751


def test_a_read_only_file(box):
    path = box.write("a.sh", CRLF)
    path.chmod(0o444)
    assert changed(box, path) == CRLF


def test_it_does_not_trigger_itself_again(box):
    path = box.write("a.sh", CRLF)
    assert changed(box, path) == LF
    written = path.stat().st_ctime_ns
    assert report(box, path).silent
    assert path.stat().st_ctime_ns == written
    assert "".join(log.read_text() for log in box.state.rglob("*.jsonl")).count('"normalized"') == 1


def test_what_is_gone_or_no_file(box):
    assert all(report(box, box.project / name).silent for name in ("gone.sh", ""))


def test_it_waits_for_a_writer(box):
    box.write(".editorconfig", "[*]\ninsert_final_newline=true\ntrim_trailing_whitespace=true\n")
    path = box.project / "a.sh"
    hook = threading.Thread(target=report, args=(box, path))
    with path.open("wb", buffering=0) as file:
        file.write(b"a\r\necho ")
        hook.start()
        time.sleep(1)
        file.write(b"b\r\n")
    hook.join()
    assert path.read_bytes() == b"a\necho b\n"


def test_a_rebase_is_not_disturbed(box):
    box.commit()
    box.commit({"b.txt": ""})
    box.git("rebase", "--exec", "false", "HEAD~1", check=False)
    assert changed(box, box.write("a.sh", CRLF)) == CRLF
    box.git("rebase", "--continue")
    assert changed(box, box.project / "a.sh") == LF


@pytest.mark.parametrize(("committed", "attributes"), [(b"a \r\n", ""), (b"a \n", ""), (b"a \n", "* eol=crlf")])
def test_what_git_checked_out_is_left_alone(box, committed, attributes):
    box.commit({".editorconfig": TRIM, ".gitattributes": attributes, "a.sh": committed})
    path = box.project / "a.sh"
    path.unlink()
    box.git("checkout", "a.sh")
    checked_out = path.read_bytes()
    assert changed(box, path) == checked_out
    assert changed(box, box.write("a.sh", b"b \r\n")) == b"b\n"


def test_a_tracked_script_that_an_editor_saved_with_crlf(box):
    box.commit({".gitattributes": "* text=auto", "a.sh": LF})
    box.git("config", "core.eol", "lf")  # on Windows, git would itself check it out with CRLF
    assert changed(box, box.write("a.sh", CRLF)) == LF


@pytest.mark.parametrize("name", ["bin/a.sh", "bin/setup", "bin/.env", "bin/a.py"])
@pytest.mark.parametrize(
    "rule",
    [
        {".editorconfig": "[*]\nend_of_line = crlf\ncharset = utf-8-bom\n"},
        {".editorconfig": "[bin/**]\nend_of_line = crlf\n"},
        {".gitattributes": "* text eol=crlf\n"},
    ],
)
def test_a_catch_all_rule_gives_a_script_no_crlf_and_no_bom(box, rule, name):
    box.commit(rule)
    assert changed(box, box.write(name, b"#!/bin/sh\na\r\n")) == b"#!/bin/sh\na\n"


@pytest.mark.parametrize(
    "script",
    [
        "cat <<E\n-- \nE \nb \nE\n",
        "cat <<-'the end' <<\\B\n\ta \n\tthe end\nit's \nB\n",
        'a="$(cat <<E\nsay "b" \nE\n)"\n',
        "a='b \nc' # it's\n",
        'a="b \\" \nc"\n',
        "cat <<<word\n",
    ],
)
def test_trimming_keeps_heredocs_and_quoted_text(box, script):
    box.write(".editorconfig", TRIM)
    assert changed(box, box.write("a.sh", f"first \n{script}last \n")) == f"first\n{script}last\n".encode()


def test_no_git_no_guess(box):
    box.commit({".gitattributes": "*.sh -text\n"})
    path = box.write("a.sh", CRLF)
    answer = box.hook("normalize_file", box.payload("FileChanged.change", file_path=str(path)), env={"PATH": ""})
    assert "git could not be run" in answer.message
    assert path.read_bytes() == CRLF


@pytest.mark.parametrize(
    ("payload", "given", "name", "expected"),
    [
        ("PostToolUse.Write.create", {}, "new.sh", LF),
        ("PostToolUse.Edit", {"old_string": ""}, "new.sh", LF),
        ("PostToolUse.Edit", {"old_string": "a"}, "old.sh", CRLF),
        ("PostToolUse.Write.create", {}, "new.py", CRLF),
    ],
)
def test_files_that_claude_creates(box, payload, given, name, expected):
    box.write(".editorconfig", "[*]\nend_of_line = lf\n")
    path = box.write(name, CRLF)
    assert box.hook("normalize_file", box.payload(payload, tool_input={"file_path": str(path), **given})).silent
    assert path.read_bytes() == expected


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("tests/fixtures/windows.env", CRLF),
        ("src/__fixtures__/a.sh", CRLF),
        ("pkg/testdata/a.sh", CRLF),
        ("src/test/resources/a.sh", CRLF),
        ("test/.env.multiline", CRLF),
        ("examples/crlf.sh", CRLF),
        ("tests/run.sh", LF),
        ("data/load.sh", LF),
        ("fixtures/listed.sh", LF),
    ],
)
def test_a_fixture_keeps_its_bytes_unless_the_config_names_it(box, name, expected):
    box.write(".editorconfig", "[*]\nend_of_line = lf\n")
    box.configure("normalize: {watch: [listed.sh]}")
    assert changed(box, box.write(name, CRLF)) == expected


def test_claude_is_told_when_carriage_returns_that_it_typed_are_gone(box):
    given = {"file_path": str(box.write("run.sh", CRLF)), "content": CRLF.decode()}
    assert "`-text`" in box.hook("normalize_file", box.payload("PostToolUse.Write.create", tool_input=given)).context
