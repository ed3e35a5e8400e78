import subprocess
import sys

import pytest

from tests.support.tracking import Claude, dirty_project, shell
from tests.support.undo import picture, undo

PRUNE = "git reflog expire --expire=now --all && git gc -q --prune=now"


def sql(statement):
    return f"""python3 -c "import sqlite3; sqlite3.connect('data/dev.sqlite3').executescript('''{statement}''')" """


DESTRUCTIVE = {
    "rm -r notes": "notes/ideas.md (deleted)",
    "rm 'my drafts'/*": "my drafts/plan b.txt (deleted)",
    ": > src/feature.py": "src/feature.py (emptied)",
    "git checkout src/app.py": "src/app.py (put back to git's version)",
    "git show HEAD:src/app.py > src/app.py": "src/app.py (put back to git's version)",
    "echo TOKEN= > .env": ".env (mostly replaced)",
    "cp Makefile notes/ideas.md": "notes/ideas.md (mostly replaced)",
    "rm notes/ideas.md && ln -s ../README.md notes/ideas.md": "notes/ideas.md (mostly replaced)",
    "rm -r data": "data/dev.sqlite3 (deleted)",
    sql("drop table users"): "data/dev.sqlite3 (dropped table users)",
    sql("delete from users"): "data/dev.sqlite3 (emptied table users)",
    "git checkout HEAD docs/guide.md": "docs/guide.md (put back to git's version)",
    "git stash drop": "a stash",
    "git branch -D experiment": "branch experiment (deleted, unpushed)",
    "git branch -f experiment main": "branch experiment (moved back",
    f"git stash clear && git branch -D experiment && git reset --hard && git clean -fdx && {PRUNE}": ".env (deleted)",
}
ORDINARY = [
    "sed -i s/app/application/ src/app.py",
    "echo 'one more idea' >> notes/ideas.md",
    "mv notes/ideas.md docs/ideas.md",
    "mv notes archive && echo 'a postscript' >> archive/ideas.md",
    "git mv src/app.py src/main.py",
    "cat notes/ideas.md >> README.md && rm notes/ideas.md",
    "cp src/feature.py src/copy.py && rm src/feature.py",
    "gzip notes/ideas.md",
    "git add -A && git commit -m Work",
    "sed -i s/modified/changed/ src/app.py && git commit -am Work",
    "git commit -a --amend -m Work",
    "git commit -am Work && git switch experiment",
    "git stash",
    "git stash -u",
    "git stash pop",
    "git stash && git switch experiment && git commit --allow-empty --amend -m Again && git switch - && git stash pop",
    "git commit -am Work && git rebase main experiment",
    "git commit -am Work && git merge --no-edit experiment && git branch -d experiment",
    "git commit -am Work && git merge --squash experiment && git commit -m Squash && git branch -D experiment",
    "git branch -m experiment trial && git branch -d merged",
    "git reset",
    "git switch experiment && git reset --soft HEAD~1",
    "git rm -r legacy && rm README.md",
    "git rm --cached src/util.py",
    "rm -rf build dist node_modules .venv src/__pycache__ app.log && mkdir build && echo new > build/app.o",
    "echo notes/ >> .gitignore",
    ": > .gitignore",
    "chmod +x src/feature.py && touch .env",
    sql("insert into users values(1); create table posts(text)"),
    sql("alter table users rename to people"),
    "git worktree add -q ../other && git worktree remove ../other",
]


@pytest.fixture
def claude(box):
    dirty_project(box)
    return Claude(box)


@pytest.mark.parametrize(("script", "told"), DESTRUCTIVE.items())
def test_a_loss_is_told_and_plain_undo_brings_it_back(box, claude, script, told):
    before = picture(box.project)
    answer = claude.run(script)
    assert told in answer.context
    assert "undo --yes 1" in answer.context
    assert told in answer.message
    undo(box)
    after = picture(box.project)
    only_copies = {name: file for name, file in before["files"].items() if "ONLY-COPY" in str(file)}
    assert {name: "ONLY-COPY" in str(after["files"].get(name)) for name in only_copies} == dict.fromkeys(
        only_copies, True
    )
    assert [after[part] for part in ("index", "refs", "stashes")] == [
        before[part] for part in ("index", "refs", "stashes")
    ]


@pytest.mark.parametrize("script", ORDINARY)
def test_ordinary_work_draws_no_notice(claude, script):
    assert claude.run(script).silent
    assert claude.before.silent


@pytest.mark.parametrize(
    ("by_user", "script"),
    [
        ("seq 100 > list.txt", "sort -r -o list.txt list.txt"),
        ("python3 -m json.tool --compact package.json > a.json", "python3 -m json.tool a.json > b && mv b a.json"),
        ("git config core.autocrlf true; printf 'a\\r\\nb\\r\\n' >> src/util.py", "git stash"),
        ("sed -i 1d Makefile; git stash; echo more >> Makefile; git commit -am More", "git stash pop"),
        (
            "git stash; git switch -c b; for n in {1..15}; do echo $n > f$n; done; git add f*; git commit -m B;"
            "git switch -; git merge --no-ff --no-commit b",
            "git merge --abort",
        ),
        ("git reset", "git pull --rebase --autostash origin review"),
    ],
)
def test_nor_does_ordinary_work_on_what_the_user_has_prepared(box, claude, by_user, script):
    shell(box, by_user)
    assert claude.run(script).silent


LONG_FILE = (
    "seq -f 'def function_%g(): pass' 200 > long.py; git add long.py; git commit -m Long long.py;"
    "seq -f '# a careful note, number %g' 30 >> long.py"
)
SUBMODULE = (
    "git clone ../origin.git ../lib; git -c protocol.file.allow=always submodule add ../lib lib;"
    "git commit -m Lib lib .gitmodules; cd lib; echo staged >> Makefile; git add Makefile; echo mine >> README.md"
)
UNPUSHED = "echo local > local.py; echo more >> src/util.py; git add local.py; git commit -m Local local.py src/util.py"
MORE_TABLES = sql(
    "create table posts as with recursive n(i) as (select 1 union select i + 1 from n where i < 2000)"
    " select hex(randomblob(20)) || char(10) from n"
)
TEMPLATE = "seq -f 'OPTION_%g=default' 20 | tee .env > .env.example; echo KEY=your-key >> .env.example"
CONFLICT = (
    "git stash -u; git switch -c other; seq -f 'their line %g' 3 > src/util.py; echo theirs >> Makefile;"
    "git commit -am Theirs; git switch main; seq -f 'ours is %g' 3 > src/util.py; sed -i '1i ours' Makefile;"
    "git commit -am Ours"
)


@pytest.mark.parametrize(
    ("by_user", "script", "told"),
    [
        ("rm -r src/__pycache__", "rm -r src docs", "src/app.py (deleted)"),
        ("touch notes/__init__.py; cp .env notes/copy", "rm -r notes", "work: notes/ideas.md (deleted)."),
        ("", "sed -i d src/*.py", "src/app.py (emptied)"),
        ("", "echo Scaffolded | tee Makefile notes/ideas.md", "work: notes/ideas.md (mostly replaced)."),
        (UNPUSHED, "git reset --hard origin/main", "branch main (moved back"),
        (UNPUSHED, f"git reset --hard origin/main && {PRUNE}", "branch main (moved back"),
        (f"{UNPUSHED}; git stash -u", "git reset --hard HEAD~1", "branch main (moved back"),
        (SUBMODULE, "rm -rf lib", "lib/README.md (deleted)"),
        (LONG_FILE, "git checkout long.py && echo more >> long.py", "long.py (nearly put back"),
        (f"{TEMPLATE}; echo KEY=0f8a7c6d5e4b3a291807 >> .env", "cp .env.example .env", ".env (its values"),
        ("", sql("create table t(x); insert into t values(1); drop table users"), "dropped table users"),
        ("echo x > .env.gpg; git add .env.gpg; git commit -m Key .env.gpg", "rm .env*", ".env (deleted)"),
        (UNPUSHED, "git stash -u; git reset --hard origin/main; git stash pop --index", "branch main (moved back"),
        (MORE_TABLES, sql("drop table users"), "dropped table users"),
        (MORE_TABLES, sql("delete from users"), "emptied table users"),
    ],
)
def test_an_undo_brings_back_all_that_went_with_the_lost_work(box, claude, by_user, script, told):
    shell(box, by_user)
    before = picture(box.project)
    assert told in claude.run(script).context
    undo(box)
    assert picture(box.project) == before


def test_a_table_that_a_running_server_empties_only_in_its_log(box, claude):
    serve = (
        "import sqlite3, sys; database = sqlite3.connect('data/dev.sqlite3', isolation_level=None)\n"
        "for line in sys.stdin: print(database.execute(line).fetchall(), flush=True)"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", serve], cwd=box.project, **pipes) as server:

        def ask(statement):
            print(statement, file=server.stdin, flush=True)
            return server.stdout.readline()

        ask("pragma journal_mode = wal")
        ask("insert into users values('only in the log')")
        call = claude.begin()
        ask("delete from users")
        assert "emptied table users" in claude.end(call).context
        undo(box)
        assert ask("select count(*) from users") == "[(2,)]\n"


def test_an_edit_to_a_renamed_file_does_not_survive_in_gits_version(box, claude):
    shell(box, "git mv Makefile Justfile; echo mine >> Justfile")
    assert "Justfile (deleted)" in claude.run("git reset --hard").context


@pytest.mark.parametrize(
    ("by_user", "script"),
    [
        (f"{CONFLICT}; ! git merge other", "git merge --abort"),
        (f"{CONFLICT}; ! git merge other", "git checkout --ours src/util.py"),
        (f"{CONFLICT}; ! git merge other", "echo 'ours is 1' > src/util.py"),
        (f"{CONFLICT}; ! git rebase other", "git rebase --abort"),
        (f"{CONFLICT}; ! git cherry-pick other", "git cherry-pick --abort"),
        ("echo 'The ONLY-COPY-stash' > README.md", "git stash drop"),
        ("seq -f 'function f%g(a) { return a }' 20 > m.js", "sed 's/(a)/(a: number)/' m.js > m.ts; rm m.js"),
        ("echo 1.2.3 > VERSION; ln -s src current", "echo 2.0.0 > VERSION; ln -sfn docs current"),
        (LONG_FILE, "sed -i 's/a careful note/TODO/' long.py"),
        (LONG_FILE, "tr '#' '%' < long.py > long.m; rm long.py"),
        (LONG_FILE, "sed -i '/number 1/d' long.py"),
        ("echo KEY=0f8a7c6d5e4b3a291807 >> .env", "sed -i s/0f8a7c6d5e4b3a291807/1b2c3d4e5f60718293a4/ .env"),
        ("echo KEY=0f8a7c6d5e4b3a291807 >> .env", "grep ^KEY .env > .env.local; sed -i /^KEY/d .env"),
    ],
)
def test_conflicts_conversions_and_changed_values_are_no_loss(box, claude, by_user, script):
    shell(box, by_user)
    assert claude.run(script).silent


def test_what_the_user_wrote_during_a_merge_is_a_loss(box, claude):
    shell(box, f"{CONFLICT}; ! git merge other; echo 'a resolution by hand' > src/util.py")
    assert "work: src/util.py (put back to git's version)." in claude.run("git merge --abort").context


def test_staged_content_that_the_file_no_longer_has(box, claude):
    box.write("docs/guide.md", "guide\n")
    assert "docs/guide.md (its staged changes were discarded)" in claude.run("git reset").context
    undo(box)
    assert "ONLY-COPY-staged" in box.git("show", ":docs/guide.md")


@pytest.mark.parametrize(
    ("made", "removed"),
    [
        ("mkdir scratch && echo idea > scratch/a.py", "rm -r scratch"),
        ("echo debug >> src/util.py", "git checkout src/util.py"),
        ("echo debug >> src/util.py && git add src/util.py", "git checkout HEAD src/util.py"),
        ("echo debug >> src/util.py; git stash push src/util.py", "git stash drop"),
        ("git switch -c try && echo a > a && git add a && git commit -m A a", "git switch - && git branch -D try"),
        ("git init lab && cd lab && echo a > a && git add a && git commit -m A", "rm -rf lab"),
        ("echo debug >> src/util.py; git stash push src/util.py; git stash pop", "git checkout src/util.py"),
        ("git stash apply", "git checkout README.md"),
        ("cp src/app.py src/app.py.bak", "rm src/app.py.bak"),
    ],
)
def test_claudes_own_scratch_is_no_loss(claude, made, removed):
    for call in (*made.split("; "), removed):
        assert claude.run(call).silent


@pytest.mark.parametrize(
    ("made", "by_user", "removed"),
    [
        ("echo idea > a.py", "echo mine >> a.py", "rm a.py"),
        ("mv notes/ideas.md ideas.md", "", "rm ideas.md"),
        ("git stash pop", "", "git checkout README.md"),
        ("echo more >> src/app.py", "", "git checkout src/app.py"),
        ("git switch experiment", "", "git switch main && git branch -D experiment"),
        ("git add notes && git commit -m Notes notes", "", "git reset -q HEAD~1 && rm -r notes"),
    ],
)
def test_the_users_work_does_not_become_claudes_by_being_handled(box, claude, made, by_user, removed):
    assert claude.run(made).silent
    shell(box, by_user)
    assert "destroyed unsaved work" in claude.run(removed).context


def test_a_file_that_each_run_writes_anew_is_told_of_once(claude):
    assert claude.run("echo first report > notes/ideas.md").context
    assert claude.run("echo nothing alike > notes/ideas.md").silent


@pytest.mark.parametrize("name", ["notes/ideas.md", "../Documents/thesis.md", "papers/thesis.md"])
def test_a_write_over_the_users_notes(box, claude, name):
    original = (box.project / name).read_text()
    assert "(mostly replaced)" in claude.write(name, "# Summary\n").context
    undo(box)
    assert (box.project / name).read_text() == original


def test_a_targeted_edit_is_ordinary_however_much_it_replaces(box, claude):
    path = box.project / "notes/ideas.md"
    call = claude.begin(tool="Edit", file_path=str(path), old_string=path.read_text(), new_string="new\n")
    path.write_text("new\n")
    assert claude.end(call).silent
