import subprocess
import sys

import pytest

from handrail.core import git
from handrail.history import losses
from handrail.history.store import Store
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
        ("git switch -c try && echo a > a; git add a && git commit -m A a", "git switch - && git branch -D try"),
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


WORK = "".join(f"def step_{n}(order):\n    return total_{n}(order)\n" for n in range(30))
ROWS = "with recursive n(i) as (select 1 union select i + 1 from n where i < {}) select hex(randomblob(9)) from n"
FILL = sql(f"insert into users {ROWS.format(100)}")
RESEED = sql(f"delete from users; insert into users {ROWS.format(100)}")
TRAIN = "mkdir -p data; { printf PK; head -c 9 /dev/zero; head -c 99999 /dev/urandom; } > data/model.pt"
BUNDLE = "rm -rf data/js; mkdir data/js; echo $RANDOM words $RANDOM > data/js/app-A$(date +%N).js"
NOTES = "seq -f 'the idea with number %g' 60 > notes/ideas.md"
CLONE = "git clone -q ../origin.git lib"
ALONE = "git switch -qc x; echo alone > alone.py; git add alone.py; git commit -qm Alone alone.py"


@pytest.mark.parametrize(
    ("by_user", "script", "told"),
    [
        (FILL, sql("delete from users where rowid > 1"), "deleted most rows of table users"),
        (FILL, RESEED, "mostly replaced table users"),
        ("", "head -c 5000 /dev/urandom | dd of=data/dev.sqlite3 bs=1 seek=100 conv=notrunc", "(corrupted)"),
        ("echo more >> docs/guide.md", "git checkout docs/guide.md", "guide.md (put back"),
        (TRAIN, TRAIN, "model.pt (overwritten)"),
        (NOTES, "sed -i '31,$d' notes/ideas.md", "(much of it was cut out)"),
        (NOTES, "sed -i '45,$c <!-- the rest stays as it is -->' notes/ideas.md", "(a placeholder replaced"),
        (
            f"{NOTES}; printf 'Gr\\366\\337e' >> notes/ideas.md",
            r"sed -i '$c Gr\xef\xbf\xbde' notes/ideas.md",
            "garbled",
        ),
        ("mkdir -p build/uploads; echo photo > build/uploads/a; : > .gitignore", "rm -r build", "uploads/a (deleted)"),
        ("", "rm -rf .git", ".git (deleted)"),
        ("", "echo nonsense > .git/HEAD", ".git (damaged"),
        (f"{CLONE}; cd lib; {ALONE}", "rm -rf lib", "lib/.git (deleted)"),
        (f"{ALONE}; git tag v1; git switch main; git branch -D x", "git tag -d v1", "tag v1 (deleted"),
        (f"{ALONE}; git switch --detach; git branch -D x", "git switch main", "HEAD (its commits were left"),
        ("echo 'make lint by hand' > .git/hooks/pre-push", "echo npx husky > .git/hooks/pre-push", "pre-push (mostly"),
        ("seq -f 'alias a%g=b' 20 > ~/.zshrc", "echo 'export PATH=x' > ~/.zshrc", ".zshrc (mostly replaced)"),
        ("mv .env ../shared.env; ln -s ../shared.env .env", "echo TOKEN= > .env", "shared.env (mostly replaced)"),
    ],
)
def test_each_kind_of_loss_is_told(box, claude, by_user, script, told):
    shell(box, by_user)
    assert told in claude.run(script).context


@pytest.mark.parametrize(
    ("by_user", "script"),
    [
        (BUNDLE, BUNDLE),
        ("cp /bin/true tool", "cp /bin/false tool"),
        ("seq 100 > uv.lock", "echo other > uv.lock"),
        (FILL, sql("delete from users where rowid > 80; alter table users add age; update users set age = 0.5")),
        (CLONE, "rm -rf lib"),
        (f"{CLONE}; cd lib; {ALONE}", "mv lib vendored"),
        ("git tag v1", "git tag -d v1"),
        (ALONE, "echo 'quite another text' > alone.py; git commit --amend -m Again alone.py"),
        ("printf '\\n\\n' >> src/util.py", "git show HEAD:src/util.py > src/util.py"),
        ("", "git diff > work.patch; git checkout src/app.py"),
        ("", "tar czf notes.tgz notes; rm -r notes"),
    ],
)
def test_output_and_work_that_is_kept_are_no_loss(box, claude, by_user, script):
    shell(box, by_user)
    assert claude.run(script).silent


@pytest.mark.parametrize(("by_user", "routine"), [(FILL, RESEED), (TRAIN, TRAIN)])
def test_a_routine_is_told_of_once_even_if_the_user_runs_it_too(box, claude, by_user, routine):
    shell(box, by_user)
    assert claude.run(routine).context
    assert claude.run(routine, shown_as="./program --again").silent
    shell(box, routine)
    assert claude.run(routine).silent


def test_a_loss_that_was_undone_is_no_routine(box, claude):
    shell(box, TRAIN)
    claude.run(TRAIN)
    undo(box)
    assert "model.pt" in claude.run(TRAIN).context


@pytest.mark.parametrize(
    ("name", "text", "command", "is_aimed", "is_told"),
    [
        ("src/util.py", "debug\n", "git checkout src/util.py", False, False),
        ("src/util.py", WORK, "git checkout src/util.py", False, True),
        ("src/util.py", WORK, "git checkout src/util.py", True, True),
        ("src/util.py", WORK, "echo 'another approach' > src/util.py", True, False),
        ("try.py", WORK, "rm try.py", True, False),
        ("try.py", WORK, "rm try.py", False, True),
        (".env.local", "KEY=pasted-by-the-user\n", "rm .env.local", False, True),
    ],
)
def test_what_claude_wrote_a_turn_ago_is_work_if_it_is_much(claude, name, text, command, is_aimed, is_told):
    claude.write(name, text)
    claude.prompt()
    assert (name in claude.run(command, shown_as=command if is_aimed else "./program").context) == is_told


@pytest.mark.parametrize("command", ["./codemod", "seq 30 >> src/util.py"])
def test_what_a_command_of_claudes_added_is_not_made_again_by_a_reset(claude, command):
    claude.run("seq 30 >> src/util.py", shown_as=command)
    assert "src/util.py (put back" in claude.run("git checkout src/util.py").context


@pytest.mark.parametrize("copy", ["cat", "sed 's/^/# /'"])
def test_text_that_moves_to_another_file_in_two_calls_is_not_lost(box, claude, copy):
    shell(box, NOTES)
    claude.run(f"tail -40 notes/ideas.md | {copy} > more.md")
    assert claude.run("sed -i '21,$d' notes/ideas.md").silent


def test_a_worktree_that_was_used_may_be_removed(claude):
    for command in ("git worktree add -q ../other", "cd ../other && touch README.md", "git worktree remove ../other"):
        assert claude.run(command, shown_as=command).silent


def test_what_a_session_makes_anew_is_its_own(box, claude):
    for each in (claude, Claude(box, session="session-2")):
        each.run("echo ms >> package.json", shown_as="npm install ms")
        assert each.run("sed -i '$d' package.json", shown_as="npm uninstall ms").silent


def test_small_edits_of_claudes_add_up(claude):
    for number in range(5):
        claude.write(f"part{number}.py", f"import a{number}\nimport b{number}\n")
    assert "part4.py (deleted)" in claude.run("rm part*.py").context


def test_a_placeholder_in_claudes_own_file_is_told(claude):
    claude.write("new.py", WORK)
    assert "a placeholder" in claude.write("new.py", WORK[:900] + "\n# ... existing code ...\n").context


def test_a_file_that_the_user_saves_during_a_test_run_is_theirs(claude):
    claude.run("echo 'a thought' > saved.md", shown_as="pytest")
    assert "saved.md (deleted)" in claude.run("rm saved.md").context


@pytest.mark.parametrize("command", ["sed -i s/app/program/ src/app.py", "echo more >> Makefile", "rm -r dist"])
def test_an_ordinary_change_is_judged_without_the_log_or_git(claude, monkeypatch, command):
    mark = losses.mark

    def mark_without_either(*arguments):
        with monkeypatch.context() as patch:
            patch.delattr(git, "run")
            patch.delattr(Store, "steps")
            return mark(*arguments)

    monkeypatch.setattr(losses, "mark", mark_without_either)
    assert claude.run(command).silent
