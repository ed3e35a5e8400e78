"""Code that a command hands to an interpreter. The commands are only shown to the guard."""

import shlex

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st


def commands(prefix, block):
    """One command for each line. `↵` is a line break inside the code."""
    return [f"{prefix} {shlex.quote(line.replace('↵', chr(10)))}" for line in block.strip().splitlines()]


LOSING = [
    *commands(
        "python3 -c",
        """
import shutil; shutil.rmtree('notes', ignore_errors=True)
from os import *; unlink('.env')
import os; n = 'ideas'; os.remove(f'notes/{n}.md')
import os; os.chdir('src'); os.remove('feature.py')
import os; os.replace('README.md', '.env')
import os; os.truncate('.env', 0)
import shutil; shutil.copy('README.md', 'src/app.py')
import shutil; shutil.move('notes', 'build'); shutil.rmtree('build')
open('.env', 'w').close()
open('src/app.py', mode='wb').write(b'')
open('src/app.py', 'w').write(open('src/app.py').read())
import json; json.dump({}, open('notes/ideas.md', 'w'))
from pathlib import Path; Path('.env').unlink()
import shutil↵try: shutil.rmtree('notes')↵except OSError: pass
import os; os.system('git reset --hard')
import subprocess; subprocess.run('rm -r notes', shell=True)
import subprocess; subprocess.check_call(['rm', 'feature.py'], cwd='src')
import sqlite3; c = sqlite3.connect('data/dev.sqlite3'); c.cursor().execute('delete from users'); c.commit()
""",
    ),
    *commands(
        "node -e",
        """
require('fs').rmSync('notes', {recursive: true, force: true})
const fs = require('node:fs'); fs.unlinkSync(".env")
const {rmSync} = require('fs'); const d = 'src'; rmSync(`${d}/feature.py`)
fs.promises.rm('notes', {recursive: true}).then(() => console.log('done'))
fs.renameSync('README.md', '.env')
fs.copyFileSync('README.md', 'src/' + 'app.py')
function wipe() { fs.rmSync('.env') }↵wipe()
require('child_process').execSync('git checkout -- .')
child_process.spawnSync('git', ['clean', '-fd'], {stdio: 'inherit'})
""",
    ),
    *commands(
        "perl -e",
        """
my $d = "src"; unlink("$d/feature.py")
use File::Path qw(rmtree); rmtree("notes")
use File::Path; File::Path::remove_tree('notes')
rename "README.md", ".env"
system("git reset --hard")
system "rm", "-r", "notes"
`rm -r notes`
""",
    ),
    *commands(
        "ruby -e",
        """
require 'fileutils'; FileUtils.rm_rf 'notes'
File.delete('.env')
File.write("src/app.py", "")
File.open('.env', 'w') { |f| f.puts 1 }
d = 'src'; FileUtils.rm("#{d}/feature.py")
""",
    ),
    """php -r 'unlink("notes/" . "ideas.md");'""",
    "bun -e \"await Bun.write('.env', '')\"",
    "deno eval \"Deno.removeSync('notes', {recursive: true})\"",
    "python3 -W ignore -u - <<END\nimport os\nos.remove('$PWD/.env')\nEND",
    "echo 'import shutil; shutil.rmtree(\"notes\")' | python3",
    "F=.env python3 -c 'import os; os.remove(os.environ[\"F\"])'",
    "F=.env node -e 'fs.rmSync(process.env.F)'",
    "cat > /tmp/x.py <<'END'\nimport shutil\nshutil.rmtree('notes')\nEND\nuv run python /tmp/x.py",
    "echo \"require('fs').rmSync('.env')\" > x.js && node x.js",
    "perl -pi -e 's/.*//s' src/app.py",
    "perl -ni -e 'next' src/app.py",
]
KEEPING = [
    *commands(
        "python3 -c",
        """
print("shutil.rmtree('notes')")  # os.remove('.env')
import shutil; shutil.rmtree('build'); shutil.rmtree('legacy')
import shutil; shutil.rmtree('notes'
import shutil; shutil.copytree('notes', 'kept'); shutil.rmtree('notes')
import os; os.rename('notes', 'ideas')
s = open('src/app.py').read(); open('src/app.py', 'w').write(s.replace('a', 'b'))
from pathlib import Path; p = Path('src/app.py'); p.write_text(p.read_text().replace('a', 'b'))
import pandas; pandas.read_csv('.env'); open('.env', 'w')
open('.env', 'a').write('A=1'); open('new.txt', 'w')
import os, fnmatch; [os.remove(n) for _, n in enumerate(os.listdir()) if fnmatch.fnmatch(n, '*.log')]
with open('src/app.py', 'r+') as f: s = f.read(); f.truncate(0); f.write(s)
names = ['.env']; names.remove('.env')
import tempfile, shutil; d = tempfile.mkdtemp(); shutil.rmtree(d)
import tempfile, os↵with tempfile.NamedTemporaryFile(delete=False) as f: pass↵os.unlink(f.name)
import pathlib, shutil; [shutil.rmtree(p) for p in pathlib.Path('.').rglob('__pycache__')]
from pathlib import Path↵for p in Path('.').rglob('*'):↵  if p.suffix != '.log': continue↵  p.unlink()
import os↵for top, _, names in os.walk('.'):↵  for n in names:↵    if n.endswith('.pyc'): os.remove(f'{top}/{n}')
import subprocess; subprocess.run(['echo', 'rm -rf notes'])
import sqlite3; sqlite3.connect(':memory:').execute('drop table t')
import sqlite3; sqlite3.connect('data/dev.sqlite3').execute('delete from users where name = ?', [1])
def f(): f(); f(); f(); f(); open('x', 'w')↵f()
""",
    ),
    *commands(
        "node -e",
        """
console.log("fs.rmSync('notes')") // fs.unlinkSync('.env')
fs.rmSync('dist', {recursive: true, force: true})
const s = fs.readFileSync('src/app.py', 'utf8'); fs.writeFileSync('src/app.py', s.replace(/'/g, '"'))
fs.readdirSync('.').filter(f => f.endsWith('.log')).forEach(f => fs.unlinkSync(f))
const d = fs.mkdtempSync(os.tmpdir() + '/x'); fs.rmSync(d, {recursive: true})
/a/.exec('rm -rf notes'); db.exec('select 1')
const {unlink, rm} = require('fs')
""",
    ),
    *commands(
        "perl -e",
        """
print "unlink .env" # unlink ".env"
unlink glob "*.log"
open(my $f, ">>", ".env")
open(F, "<.env")
""",
    ),
    "perl -pi -e 's/unlink/remove/g' src/app.py",
    "perl -ni -e 'print unless /unlink/' src/app.py",
    'ruby -e \'h = {}; h.delete(".env"); puts File.read(".env")\'',
    "node --check <<< \"fs.rmSync('.env')\"",
    "python3 -m pytest -c \"import os; os.remove('.env')\"",
    "python3 src/app.py -c \"import os; os.remove('.env')\"",
    "cat > x.py <<'END'\nimport shutil\nshutil.rmtree('notes')\nEND",
]


@pytest.mark.parametrize("command", LOSING)
def test_stops_only_where_work_is_unsaved(rule_for, command):
    assert (rule_for(command), rule_for(command, state="clean")) == ("unsaved-work", "")


@pytest.mark.parametrize("command", KEEPING)
def test_passes(rule_for, command):
    assert rule_for(command) == ""


@pytest.mark.parametrize(
    ("command", "rule"),
    [
        ("python3 -c 'import os, shutil; shutil.rmtree(os.path.expanduser(\"~\"))'", "catastrophe"),
        ("node -e 'fs.rmSync(os.homedir(), {recursive: true})'", "catastrophe"),
        ("python3 -c 'import os; os.system(\"kubectl delete ns \" + input())'", "infrastructure"),
        ('node -e \'spawnSync("git", ["push", "-f"])\'', "git-remote"),
        ("python3 -c 'import psycopg; psycopg.connect().execute(\"drop table t\")'", "database"),
        ('python3 -c \'import subprocess as s; c = ["helm", "uninstall", name]; s.run(c)\'', "infrastructure"),
        ("python3 -c 'from subprocess import run; run(shlex.split(\"git push -f\"))'", "git-remote"),
        ("python3 -m django flush", "database"),
        ("python3 -ES /opt/plugin/scripts/handrail_cli.py trust", "self-protection"),
    ],
)
def test_other_rules(rule_for, command, rule):
    assert rule_for(command) == rule


OUTSIDE = [
    *commands(
        "python3 -c",
        """
import os; os.remove(os.path.expanduser('~/Documents/thesis.md'))
import os; os.remove(f"{os.environ['HOME']}/Documents/thesis.md")
import glob, os↵for f in glob.glob('../Documents/*.md'): os.remove(f)
from pathlib import Path; [p.unlink() for p in (Path.home() / 'Documents').iterdir()]
import os; d = os.path.join(os.getenv('HOME'), 'Documents')↵for n in os.listdir(d): os.unlink(os.path.join(d, n))
import shutil↵for d in ['/tmp/x', '../Documents']: shutil.rmtree(d)
open('../Documents/thesis.md', 'w')
""",
    ),
    "node -e \"['dist', '../Documents'].forEach(d => fs.rmSync(d, {recursive: true}))\"",
    'perl -e \'open(my $f, ">", "../Documents/thesis.md")\'',
    "perl -e 'unlink glob \"$ENV{HOME}/Documents/*\"'",
]
INSIDE_OR_UNKNOWN = commands(
    "python3 -c",
    """
import shutil; shutil.rmtree(input())
import shutil, tempfile; shutil.rmtree(tempfile.mkdtemp() + '/bin')
import shutil↵def clean(path): shutil.rmtree(f'{path}/usr')↵clean(input())
import os, shutil; d = os.environ['HOME']; d += '/.cache/x'; shutil.rmtree(d)
import os, tempfile; open('../Documents/thesis.md').read(); os.remove(tempfile.mktemp())
import glob, os↵for f in glob.glob('../Documents/*.tmp'): os.remove(f)
""",
)


@pytest.mark.parametrize("command", OUTSIDE + INSIDE_OR_UNKNOWN)
def test_a_computed_target_counts_where_the_history_does_not_reach(rule_for, command):
    assert bool(rule_for(command)) == (command in OUTSIDE)


PIECES = (
    "unlink open system rm for my of = => ( ) [ ] { } , ; . + 'x' \"$x\" `${x}` $_ ENV env function forEach in Path \n"
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=300)
@given(
    st.sampled_from(["node -e", "perl -e", "ruby -e", "python3 -c"]),
    st.lists(st.sampled_from(PIECES.split(" ")), max_size=12),
)
def test_any_code_gets_a_verdict(rule_for, program, pieces):
    assert rule_for(f"{program} {shlex.quote(' '.join(pieces))}", state="clean") in ("", "unknown-target")
