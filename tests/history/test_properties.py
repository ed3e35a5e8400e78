"""Seeded runs of many things at once. HISTORY_SEEDS sets how many."""

import os
import random
import shutil
import stat
from pathlib import Path

import pytest

from tests.support.tracking import Claude, dirty_project, shell
from tests.support.undo import ask_git, files_in, handrail, picture, steps, undo

SEEDS = range(int(os.environ.get("HISTORY_SEEDS", "8")))
NAMES = ["a", "b.py", "src/app.py", "src/util.py", "notes/ideas.md", "docs/guide.md", ".env", "a/b", "data/x", "-é\n *"]


def clear(path, project):
    """Make room for a file."""
    for parent in path.relative_to(project).parents:
        if (project / parent).is_symlink() or (project / parent).is_file():
            (project / parent).unlink()
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)


def change_something(box, choose):
    path, other = (box.project / name for name in choose.sample(NAMES, 2))
    action = choose.choice(["write", "write", "append", "delete", "move", "link", "chmod", "git"])
    is_file = path.is_file() and os.path.realpath(path) == str(path)
    if action == "git":
        command = choose.choice(["add -A", "commit -qam Work", "stash -qu", "reset -q --hard", "clean -qfd"])
        box.git(*command.split(), check=False)
    elif action == "append" and is_file:
        path.write_bytes(path.read_bytes() + b"more\r\n")
    elif action == "chmod" and is_file:
        path.chmod(path.stat().st_mode ^ 0o111)
    elif action == "move" and is_file and not {path, other} & {*path.parents, *other.parents}:
        clear(other, box.project)
        path.rename(other)
    else:
        clear(path, box.project)
        if action == "link":
            path.symlink_to(choose.choice(["README.md", "nowhere", "tests"]))
        elif action != "delete":
            path.write_bytes(choose.choice([b"", b"text\n", choose.randbytes(40)]))


@pytest.mark.parametrize("seed", SEEDS)
def test_any_changes_and_then_a_rewind_leave_all_as_it_was(box, claude, seed):
    choose, look = random.Random(seed), picture
    dirty_project(box)
    if seed % 4 == 3:
        shutil.rmtree(box.project / ".git")
        look = files_in
    before = look(box.project)
    for _ in range(choose.randint(1, 3)):
        claude.prompt()
        for _ in range(choose.randint(1, 3)):
            call = claude.begin()
            for _ in range(choose.randint(2, 5)):
                change_something(box, choose)
            claude.end(call)
    after = look(box.project)
    way_back = handrail(box, "rewind", "--yes", "--to", 0).split()[-1]
    assert look(box.project) == before
    if after != before:
        undo(box, way_back)
        assert look(box.project) == after


class Team:
    """Two sessions and a user at work on a few texts. Every line is unique, and says who typed it."""

    TEXTS = ("one.txt", "two.txt", "src/three.txt", "src/four.txt")

    def __init__(self, box, seed):
        self.box, self.choose, self.lines = box, random.Random(seed), iter(range(10**6))
        box.commit({name: "".join(self.line("old") for _ in range(8)) for name in self.TEXTS[:3]})
        self.sessions = [self.new_session() for _ in range(2)]
        self.tests = {}  # by session, the tests that are running
        self.seen = {}  # by step, the texts right after it

    def new_session(self):
        session = Claude(self.box, session=f"session-{next(self.lines)}")
        session.prompt()
        return session

    def line(self, author):
        return f"{author} wrote line {next(self.lines)}\n"

    def texts(self):
        return {name: data.decode() for name, (_, data) in files_in(self.box.project).items()}

    def edited(self, name, author):
        """A text with a line more and, if Claude is at it, perhaps one less that is not the user's."""
        lines = self.texts().get(name, "").splitlines(keepends=True)
        others = [line for line in lines if not line.startswith("user")]
        if author == "claude" and others and self.choose.random() < 0.4:
            lines.remove(self.choose.choice(others))
        lines.insert(self.choose.randint(0, len(lines)), self.line(author))
        return "".join(lines)

    def note_snapshot(self):
        handrail(self.box, "history")
        if found := steps(self.box):
            self.seen[found[-1].id] = found[-1].time, self.texts()

    def act(self):
        session, name = self.choose.choice(self.sessions), self.choose.choice(self.TEXTS)
        action = self.choose.choice("user user write write program delete commit prompt tests kill".split())
        if action == "user":
            self.box.write(name, self.edited(name, "user"))
        elif session in self.tests and action != "kill":
            session.end(self.tests.pop(session))
        elif action == "write":
            session.write(name, self.edited(name, "claude"))
        elif action in ("program", "kill"):
            call = session.begin()
            self.box.write(name, self.edited(name, "claude"))
            if action == "kill":
                self.sessions[self.sessions.index(session)] = self.new_session()
            else:
                session.end(call)
        elif action == "delete":
            session.run(f"rm -f {name}")
        elif action == "commit":
            commit = "git add -A; git commit -qm Work --allow-empty"
            session.call(commit) if self.choose.random() < 0.7 else shell(self.box, commit)
        elif action == "tests":
            self.tests[session] = session.begin("npm test")
        else:
            session.prompt()

    def revert(self):
        own = [step.id for step in steps(self.box) if step.actor == "claude"] or [0]
        session = self.choose.choice(self.sessions).fields["session_id"]
        arguments = self.choose.choice(
            [["undo", self.choose.choice(own)], ["rewind"], ["rewind", "--turns", 3], ["rewind", "--session", session]]
        )
        before = picture(self.box.project)
        typed = {line for text in self.texts().values() for line in text.splitlines() if line.startswith("user")}
        said = handrail(self.box, *arguments, "--yes", status=None)
        assert typed <= {line for text in self.texts().values() for line in text.splitlines()}, said
        if "To take this back" in said:
            after = picture(self.box.project)
            again = undo(self.box, said.split()[-1]).split()[-1]
            assert picture(self.box.project) == before, said
            undo(self.box, again)
            assert picture(self.box.project) == after, said
        else:
            assert picture(self.box.project) == before


@pytest.mark.parametrize("seed", SEEDS)
def test_every_state_can_be_read_every_revert_reverted_and_no_line_of_the_users_is_lost(box, seed):
    team = Team(box, seed)
    for _ in range(30):
        team.act()
        if team.choose.random() < 0.3:
            team.note_snapshot()
        if team.choose.random() < 0.15:
            team.revert()
    team.note_snapshot()
    times = {step.id: step.time for step in steps(box)}
    for number, (time, texts) in team.seen.items():
        if times[number] == time:  # else its call went on
            for name, text in texts.items():
                assert handrail(box, "show", name, "--at", number) == text


PARTS = {
    "filter": """
        git config filter.strip.clean 'grep -v ^OUT'; echo '*.ipynb filter=strip' >> .gitattributes
        printf 'x = 1\\nOUT results\\n' > a.ipynb; git add -A; git commit -qm Notebook""",
    "line ends": r"echo '*.bat text' >> .gitattributes; printf 'a\r\nb\r\n' > a.bat; git add -A; git commit -qm Bat",
    "private": "echo k > keys.yml; chmod 600 keys.yml; git add keys.yml; git commit -qm Keys",
    "skipped": "echo a > ini; git add ini; git commit -qm S; git update-index --skip-worktree ini; echo b >> ini",
    "ignored": "mkdir -p tmp lib/a; printf 'tmp\\nlib\\n.env\\n' >> .gitignore; echo mine | tee tmp/a lib/a/b .env",
    "nested": "git init -q plugin; cd plugin; echo p > p.py; git add .; git commit -qm P; echo q > q.py",
    "worktree": "git worktree add -q ../tree -b tree; echo mine > ../tree/draft",
    "stash": "echo stashed >> README; git stash -q",
    "staged": "echo staged > new.txt; git add new.txt; echo more >> new.txt",
    "packed": "git tag -am Tag v1; git gc -q",
    "hook": "echo 'exit 0' > .git/hooks/pre-push; chmod +x .git/hooks/pre-push",
    "large": "head -c 3000000 /dev/urandom > large.bin",
    "empty": "mkdir -p uploads/empty; ln -s README link",
}
PROGRAMS = [
    "rm -rf ./* ./.[!.]*",
    "rm -rf .git",
    "rm -rf ./*",
    "rm -rf .git; git init -q; git add -A; git commit -qm Fresh",
    "git reset --hard; git clean -ffdx",
    "git stash clear; git tag -d v1; git reset --hard HEAD~; git reflog expire --expire=now --all; git gc --prune=now",
    "git worktree remove --force ../tree; git branch -D tree",
    "find . -type f -exec sed -i s/[aeiou]/x/ {} +",
    "find . -name .git -prune -o -type f -exec truncate -s0 {} +",
    "find . -name .git -prune -o -type f -exec chmod 644 {} +",
    "echo tool > .git/hooks/pre-push; git config --remove-section filter.strip; git checkout -f .",
    "rm -rf plugin/.git tmp; mv lib elsewhere",
]


def everything(home):
    """What a plain full copy would bring back, with what git says in place of its own files."""
    found = files_in(home, skip=(".git", ".local"))
    for parent, folders, _ in os.walk(home):
        folders[:] = [name for name in folders if name not in (".git", ".local")]
        found[os.path.relpath(parent, home)] = stat.S_IMODE(os.stat(parent).st_mode)
        if os.path.lexists(own := Path(parent, ".git")):
            questions = ("for-each-ref", "ls-files --stage -v", "stash list", "rev-parse HEAD", "config --local --list")
            found[own] = [ask_git(parent, *each.split()) for each in questions], files_in(own / "hooks")
            ask_git(parent, "fsck", "--full")
    return found


@pytest.mark.parametrize("seed", range(2 * len(SEEDS)))
def test_an_undo_equals_a_full_copy_but_for_the_gaps_that_were_announced(box, claude, seed):
    choose = random.Random(seed)
    box.configure("checkpoints: {max_mb: 2}")
    box.commit({"README": "a readme\n", "src/app.py": "import os\n"})
    for name in sorted(choose.sample(list(PARTS), 8), key=list(PARTS).index):
        shell(box, PARTS[name])
    before = everything(box.home)
    programs = [PROGRAMS[seed % len(PROGRAMS)], *choose.sample(PROGRAMS, seed % 2)]
    call = claude.begin("./program ../tree")
    shell(box, "; ".join(f"({{ {program}; }} 2>&1 || true)" for program in programs))
    claude.end(call)
    said = undo(box, 1, status=None) if steps(box) else ""
    after = everything(box.home)
    differing = {str(name) for name in before.keys() | after.keys() if before.get(name) != after.get(name)}
    assert [name for name in differing if os.path.basename(name) not in claude.before.message] == [], said
