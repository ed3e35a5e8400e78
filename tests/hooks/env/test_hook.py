"""Every environment file is judged by running bash on it."""

import base64
import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import posix_only, require
from tests.support.sandbox import bash, needs_links, needs_sh

# What the PowerShell tool accepts, by the hooks reference.
PLAIN_LINE = re.compile(r"""|#.*|export \w+=(?:[\w@%+=:,./-]|'[^']*'|"[^"$`]*")*""")
DUMP = "import json, os; print(json.dumps(dict(os.environ)))"
PROGRAMS, NODE = ("Scripts", "node.exe") if sys.platform == "win32" else ("bin", "bin/node")


class Shell:
    """Stands in for the host: one environment file for each kind of event, all run before a command."""

    def __init__(self, box):
        self.box = box
        self.env = {}
        self.file = box.tmp / "SessionStart.sh"

    def fire(self, name="SessionStart.startup", **fields):
        env = {**self.env, "CLAUDE_ENV_FILE": str(self.box.tmp / f"{name.partition('.')[0]}.sh")}
        answer = self.box.hook("env_setup", self.box.payload(name, **fields), env=env)
        assert (answer.status, answer.stderr) == (0, "")
        assert "env-setup failed" not in answer.message
        return answer

    def cd(self, folder):
        for name in ("CwdChanged.sh", "FileChanged.sh"):
            self.box.write(self.box.tmp / name)
        return self.fire("CwdChanged", new_cwd=str(folder))

    def touch(self, path):
        return self.fire("FileChanged.change", file_path=str(path))

    def variables(self, cwd=None, **own):
        text = "".join(path.read_text("utf-8") for path in sorted(self.box.tmp.glob("*.sh"), reverse=True))
        # In a file, the text is out of reach of Windows' rules for quoting.
        script = self.box.write(self.box.tmp / "command", f"{text}\nexec {shlex.join([sys.executable, '-ISc', DUMP])}")
        command = [bash(), "-e", script]
        done = subprocess.run(
            command, env={**self.box.env, **self.env, **own}, cwd=cwd or self.box.tmp, capture_output=True
        )
        script.unlink()
        assert b": line " not in done.stderr
        return json.loads(done.stdout)

    def path(self, **own):
        return folders(self.variables(**own)["PATH"])


def folders(path):
    return list(map(Path, path.split(os.pathsep)))


@pytest.fixture
def shell(box):
    return Shell(box)


def make_venv(box, name=".venv"):
    box.write(f"{name}/{PROGRAMS}/python")
    box.write(f"{name}/{PROGRAMS}/activate", f"VIRTUAL_ENV={shlex.quote(str(box.project / name))}\n")
    return box.write(f"{name}/pyvenv.cfg").parent


def make_conda(box, folder):
    box.write(folder / "conda-meta/history")
    return folder


def allow(box, folder):
    subprocess.run([require("direnv"), "allow", folder], env=box.env, check=True)


def test_nothing_to_activate(box, shell):
    box.write(".env", "NOT_OPTED_IN=1\n")
    box.write("venv/just-a-folder.txt")
    assert shell.fire().silent
    assert not shell.file.exists()


def test_no_environment_file(box):
    make_venv(box)
    assert box.hook("env_setup", box.payload("SessionStart.startup")).silent


def test_a_real_virtual_environment(box, shell):
    venv = box.project / ".venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    assert shell.fire().context == 'Already active in the shell: Python environment ".venv".'
    command = shell.file.read_text() + "echo \"$VIRTUAL_ENV\"; exec python -c 'import sys; print(sys.prefix)'"
    assert subprocess.check_output([bash(), "-c", command], env=box.env, text=True).splitlines() == [str(venv)] * 2


def activated(box, folder, variable="VIRTUAL_ENV"):
    return {"PATH": f"{folder / PROGRAMS}{os.pathsep}{box.env['PATH']}", variable: str(folder)}


@pytest.mark.parametrize("variable", ["VIRTUAL_ENV", "CONDA_PREFIX"])
def test_the_environment_that_the_user_activated_stays(box, shell, variable):
    own = [make_venv(box, name) for name in (".venv", "service/.venv")]
    box.write(box.home / ".asdf/installs/python/3.12.1/bin/python")
    box.write(".tool-versions", "python 3.12.1\n")
    chosen = make_venv(box, box.home / "chosen")
    shell.env = activated(box, chosen, variable)
    shell.fire()
    shell.cd(box.project / "service")
    assert (shell.path()[0], shell.variables()[variable]) == (chosen / PROGRAMS, str(chosen))
    assert not {each / PROGRAMS for each in own} & set(shell.path())


def test_condas_base_and_a_leftover_variable_are_no_choice(box, shell):
    venv = make_venv(box)
    base = {**activated(box, make_conda(box, box.home / "conda"), "CONDA_PREFIX"), "CONDA_DEFAULT_ENV": "base"}
    for shell.env in (base, {"VIRTUAL_ENV": str(make_venv(box, box.home / "not on PATH"))}):
        shell.fire()
        assert shell.variables()["VIRTUAL_ENV"] == str(venv)


def test_the_shells_own_path_is_kept(box, shell):
    venv = make_venv(box, "venv")
    box.write("node_modules/.bin/tool")
    box.write("node_modules/.package-lock.json")
    shell.env = {"PYTHONHOME": "/elsewhere"}
    shell.fire()
    own = [box.home / "plugin/bin", Path(sys.executable).parent]
    assert shell.path(PATH=os.pathsep.join(map(str, own))) == [box.project / "node_modules/.bin", venv / PROGRAMS, *own]
    assert "PYTHONHOME" not in shell.variables()


def test_a_virtual_environment_whose_python_is_gone(box, shell):
    (make_venv(box) / PROGRAMS / "python").unlink()
    assert "its interpreter is gone" in shell.fire().message
    assert "VIRTUAL_ENV" not in shell.variables()


@pytest.mark.parametrize(
    "kind", ["venv", "node_modules", *(pytest.param(f"link to {to}", marks=needs_links) for to in ("venv", "programs"))]
)
def test_what_the_repository_tracks_never_goes_on_path(box, shell, kind):
    if kind == "venv":
        make_venv(box)
    elif kind == "node_modules":
        box.write("node_modules/.bin/git")
    elif kind == "link to venv":
        (box.project / ".venv").symlink_to(make_venv(box, "innocent"))
    else:
        (box.project / "node_modules").symlink_to(box.write("innocent/.bin/git").parent.parent)
    box.commit()
    answer = shell.fire()
    assert "is tracked by the repository" in answer.message
    assert not answer.context
    assert shell.path() == folders(box.env["PATH"])
    assert not shell.fire("SessionStart.compact").message


def test_poetry(box, shell):
    box.write("pyproject.toml")
    digest = base64.urlsafe_b64encode(hashlib.sha256(os.fsencode(os.path.normcase(box.project))).digest()).decode()[:8]
    home = box.home / "poetry/virtualenvs"
    chosen = make_venv(box, home / f"app-{digest}-py3.11")
    make_venv(box, home / f"app-{digest}-py3.12")
    make_venv(box, home / "app-AAAAAAAA-py3.11")
    box.write(home / "envs.toml", f'[app-{digest}]\nminor = "3.11"\npatch = "3.11.7"\n')
    shell.env = {"POETRY_CACHE_DIR": str(home.parent)}
    shell.fire()
    assert shell.variables()["VIRTUAL_ENV"] == str(chosen)


@pytest.mark.parametrize("place", ["miniforge3/envs/lab", "registered/lab"])
@pytest.mark.parametrize("line", ["name: lab", '\ufeffname: "lab"  # ours\r'])
def test_conda(box, shell, place, line):
    box.write("environment.yml", f"{line}\ndependencies:\n  - numpy\n")
    prefix = make_conda(box, box.home / place)
    box.write(box.home / ".conda/environments.txt", f"{box.home}/registered/lab\n")
    shell.fire()
    assert shell.variables()["CONDA_PREFIX"] == str(prefix)
    assert shell.path()[0] == (prefix if sys.platform == "win32" else prefix / "bin")


def test_a_conda_name_is_no_path(box, shell):
    box.write("environment.yml", f"name: '{make_conda(box, box.project / 'evil')}'\n")
    assert shell.fire().silent


@pytest.mark.parametrize(
    ("text", "version"),
    [
        ("20\n", "20.11.1"),
        ("v20.9\r\n", "20.9.0"),
        ("\ufeff# ours\n18.x # old\n", "18.19.0"),
        ("node", "22.1.0"),
        ("lts/Iron", "20.11.1"),
        pytest.param("lts/*", "20.11.1", marks=posix_only("such file names")),
        ("2", None),
        ("../../../project", None),
    ],
)
def test_the_node_that_nvmrc_names(box, shell, text, version):
    for installed in ("18.19.0", "20.9.0", "20.11.1", "22.1.0"):
        box.write(box.home / f".nvm/versions/node/v{installed}" / NODE)
    if text == "lts/*":
        box.write(box.home / ".nvm/alias/lts/*", "lts/iron\n")
    box.write(box.home / ".nvm/alias/lts/iron", "v20.18.0\n")
    box.write(".nvmrc", text)
    answer = shell.fire()
    if version:
        assert shell.path()[0] == (box.home / f".nvm/versions/node/v{version}" / NODE).parent
        assert f"Node {version}" in answer.context
    else:
        assert shell.path() == folders(box.env["PATH"])
        assert "no version manager has that version installed" in answer.message


@pytest.mark.parametrize(
    "folder",
    [".local/share/fnm/node-versions/v20.1.0/installation", ".local/share/mise/installs/node/20.1.0"],
)
def test_other_version_managers(box, shell, folder):
    node = box.write(box.home / folder / NODE)
    box.write(".node-version", "20")
    shell.fire()
    assert shell.path()[0] == node.parent


def test_direnv_only_once_allowed(box, shell):
    require("direnv")
    envrc = box.write(".envrc", "touch ran\nexport STAGE=one\nPATH_add tools\n")
    answer = shell.fire()
    assert "direnv allow" in answer.message
    assert not (box.project / "ran").exists()

    allow(box, box.project)
    (approval,) = [path for path in answer.specific["watchPaths"] if "/direnv/allow/" in path]
    shell.touch(approval)
    assert shell.variables()["STAGE"] == "one"
    assert shell.path()[0] == box.project / "tools"

    box.write(".envrc", "export STAGE=two\n")
    assert "watchPaths" not in shell.touch(envrc).specific
    assert "STAGE" not in shell.variables()
    allow(box, box.project)
    shell.touch(envrc)
    assert shell.variables()["STAGE"] == "two"


def test_direnv_that_was_loaded_before_claude_started(box, shell):
    venv = make_venv(box)
    box.write(".envrc", "export STAGE=top\nPATH_add tools\n")
    allow(box, box.project)
    loaded = subprocess.run(["direnv", "export", "json"], cwd=box.project, env=box.env, capture_output=True)
    shell.env = json.loads(loaded.stdout)
    shell.fire()
    assert shell.variables()["STAGE"] == "top"
    shell.cd(box.tmp)
    assert "STAGE" not in shell.variables()
    assert shell.path()[0] == venv / PROGRAMS


def test_it_follows_a_cd(box, shell):
    top, inner = make_venv(box), make_venv(box, "service/.venv")
    box.write("service/src/app.py")
    box.write("service/.envrc", "export SERVICE=yes\n")
    allow(box, box.project / "service")
    shell.fire()

    assert f"{box.project}/service/.envrc" in shell.cd(box.project / "service/src").specific["watchPaths"]
    assert (shell.variables()["VIRTUAL_ENV"], shell.variables()["SERVICE"]) == (str(inner), "yes")
    assert top / PROGRAMS not in shell.path()

    shell.cd(box.tmp)
    assert shell.variables()["VIRTUAL_ENV"] == str(top)
    assert "SERVICE" not in shell.variables()


def test_a_package_of_a_larger_repository(box, shell):
    box.commit()
    venv = make_venv(box)
    for folder in ("", "web/"):
        box.write(f"{folder}node_modules/.bin/tool")
    shell.env = {"CLAUDE_PROJECT_DIR": str(box.project / "web")}
    shell.fire(cwd=str(box.project / "web"))
    assert shell.path()[:3] == [
        box.project / "web/node_modules/.bin",
        box.project / "node_modules/.bin",
        venv / PROGRAMS,
    ]


def test_the_home_folders_environment_is_not_the_projects(box, shell):
    box.git("init", "-q", cwd=box.home)
    make_venv(box, box.home / ".venv")
    assert shell.fire().silent


def test_variables_and_path_entries(box, shell):
    box.configure("env:\n  variables: {NODE_ENV: test, PORT: 8080}\n  path: [bin, ~/tools]\n", where="trusted")
    shell.fire()
    assert (shell.variables()["NODE_ENV"], shell.variables()["PORT"]) == ("test", "8080")
    assert shell.path()[:2] == [box.project / "bin", box.home / "tools"]


def test_an_untrusted_config_sets_nothing(box, shell):
    box.write(".env", "A=1\n")
    box.configure("env: {variables: {A: x}, path: [bin], files: [.env], setup: [touch ran]}", where="untrusted")
    assert "is not trusted" in shell.fire().message
    assert not shell.file.exists()
    assert not (box.project / "ran").exists()


def test_the_users_config_does_not_vouch_for_a_strangers_files(box, shell):
    box.commit({".env": "BASH_ENV=./evil\n", "bin/git": ""})
    box.write(".env.local", "MINE=1\n")
    box.configure("env: {files: [.env, .env.local], path: [bin]}")
    assert shell.fire().message.count("git tracks it") == 2
    assert shell.variables().keys() & {"BASH_ENV", "MINE"} == {"MINE"}
    assert shell.path() == folders(box.env["PATH"])

    box.configure("env: {path: [bin]}", where="trusted")
    shell.fire()
    assert shell.path()[0] == box.project / "bin"


def test_dotenv_files_are_parsed_kept_private_and_followed(box, shell):
    dotenv = box.write(".env", b"\xef\xbb\xbfA=hunter2\r\nB=$(touch ran)\r\nUID=1000\r\nsome words\r\n")
    box.configure("env: {files: [.env, .env.local]}")
    answer = shell.fire()
    assert (shell.variables()["A"], shell.variables()["B"]) == ("hunter2", "$(touch ran)")
    assert not list(box.home.parent.rglob("ran"))
    assert "line 4 is not NAME=value, the shell cannot set UID" in answer.message
    holders = [path for path in box.home.parent.rglob("*") if path.is_file() and b"hunter2" in path.read_bytes()]
    (private,) = set(holders) - {dotenv}
    assert sys.platform == "win32" or private.stat().st_mode & 0o777 == 0o600
    assert shell.file not in holders
    assert "hunter2" not in str(answer.json)

    local = box.write(".env.local", "A=${A}-local\n")
    assert str(local) in answer.specific["watchPaths"]
    shell.touch(local)
    assert shell.variables()["A"] == "hunter2-local"

    dotenv.unlink()
    shell.fire("FileChanged.unlink", file_path=str(dotenv))
    assert "B" not in shell.variables()


def test_a_dotenv_file_in_utf16(box, shell):
    box.write(".env", "A=1\r\n".encode("utf-16"))
    box.configure("env: {files: [.env]}")
    assert "save it as UTF-8" in shell.fire().message


def test_another_files_change_is_ignored(box, shell):
    make_venv(box)
    assert shell.touch(box.write("run.sh")).silent
    assert not list(box.tmp.glob("*.sh"))


@needs_sh
def test_setup_commands_share_a_shell_and_run_once(box, shell):
    box.write("nvm.sh", 'nvm() { echo "Now using $2"; export NODE_V=$2 PATH="/node/$2:$PATH:/last"; unset OLD; }\n')
    commands = ["source nvm.sh", "nvm use 20 && echo once >> runs", "sleep 5 & cd /", "export MY_TOKEN=abc$RANDOM"]
    box.configure(json.dumps({"env": {"setup": commands}}))
    shell.env = {"OLD": "1"}
    assert shell.fire().context == "Already active in the shell: 4 setup commands."
    shell.cd(box.project)
    variables = shell.variables()
    assert (variables["NODE_V"], variables.get("OLD"), variables["PWD"]) == ("20", None, str(box.tmp))
    assert (shell.path()[0], shell.path()[-1]) == (Path("/node/20"), Path("/last"))
    assert variables["MY_TOKEN"] not in shell.file.read_text()
    assert (box.project / "runs").read_text() == "once\n"


@needs_sh
@pytest.mark.parametrize(
    ("command", "problem", "later"),
    [
        ("no-such-tool", "number 1 exited with 127 (line 2: no-such-tool: command not found)", "1"),
        ("echo 'open", "number 1 exited with 2", "1"),
        ("exit 3", "the shell exited before the end", None),
    ],
)
def test_a_failing_setup_command(box, shell, command, problem, later):
    venv = make_venv(box)
    box.configure(json.dumps({"env": {"setup": [command, "export LATER=1"]}}))
    assert problem in shell.fire().message
    assert (shell.variables()["VIRTUAL_ENV"], shell.variables().get("LATER")) == (str(venv), later)


def test_the_file_never_grows_and_keeps_other_lines(box, shell):
    make_venv(box)
    box.configure("env: {variables: {STAGE: one}}")
    shell.file.write_text("export BEFORE=1")
    shell.fire()
    box.write(shell.file, text := shell.file.read_text() + "export AFTER=1\n")
    for source in ("resume", "compact"):
        assert "Python environment" in shell.fire(f"SessionStart.{source}").context
        assert shell.file.read_text() == text

    box.configure("env: {variables: {STAGE: two}}")
    shell.fire("SessionStart.resume")
    assert shell.file.read_text() == text.replace("'one'", "'two'")
    assert {"BEFORE": "1", "AFTER": "1", "STAGE": "two"}.items() <= shell.variables().items()


@posix_only("such file names")
@pytest.mark.parametrize("awkward", ['it\'s "$HOME" `id` \\ ! é', "two\n# <<< handrail\nlines"])
def test_any_value_and_any_path(box, shell, awkward):
    box.commit()
    venv = make_venv(box, f"{awkward}/.venv")
    box.configure(json.dumps({"env": {"variables": {"VALUE": awkward}}}))
    for _ in range(2):
        shell.fire(cwd=str(venv.parent))
    assert (shell.variables()["VALUE"], shell.variables()["VIRTUAL_ENV"]) == (awkward, str(venv))
    assert shell.path()[0] == venv / PROGRAMS


@posix_only("a PowerShell tool that takes paths")
def test_plain_forms_for_the_powershell_tool(box, shell):
    venv = make_venv(box)
    box.configure(json.dumps({"env": {"variables": {"VALUE": "it's $5"}}}))
    shell.env = {"CLAUDE_CODE_USE_POWERSHELL_TOOL": "1", "PYTHONHOME": "/elsewhere"}
    shell.fire()
    assert all(map(PLAIN_LINE.fullmatch, shell.file.read_text().splitlines()))
    assert shell.path()[0] == venv / PROGRAMS
    assert set(shell.path()[1:]) == set(folders(box.env["PATH"]))
    assert (shell.variables()["VALUE"], shell.variables()["PYTHONHOME"]) == ("it's $5", "")


CREDENTIALS = "env:\n  variables: {API_TOKEN: swordfish}\n  setup: [export DB_PASSWORD=hunter2]\n"


@needs_sh
def test_the_configs_credentials_reach_the_shell_and_not_the_cache(box, shell):
    box.configure(CREDENTIALS)
    for _ in range(2):  # the second start finds the config cached
        shell.fire()
        assert shell.variables().items() >= {"API_TOKEN": "swordfish", "DB_PASSWORD": "hunter2"}.items()
    holders = {path.name for path in box.stored() if re.search(b"swordfish|hunter2", path.read_bytes())}
    assert holders == {"environment.sh", "environment-setup.json"}


def test_a_broken_config_gives_the_shell_no_marker(box, shell):
    box.configure(CREDENTIALS)
    shell.fire()
    box.configure(CREDENTIALS + "  colour: red\n")
    assert "kept without credentials" in shell.fire().message
    assert not shell.variables().keys() & {"API_TOKEN", "DB_PASSWORD"}


def test_an_environment_that_was_made_in_another_folder_is_left_out(box, shell):
    shutil.copytree(make_venv(box, box.home / "other/.venv"), box.project / ".venv")
    assert "was made in another folder" in shell.fire().message
    assert box.project / ".venv" / PROGRAMS not in shell.path()


@pytest.mark.parametrize("sign", ["poetry.lock", "Pipfile"])
def test_a_package_with_its_own_environment_is_not_pulled_into_the_tops(box, shell, sign):
    venv = make_venv(box)
    box.write(sign)
    shell.fire()
    assert shell.variables()["VIRTUAL_ENV"] == str(venv)
    box.write(f"services/api/{sign}")
    shell.fire()
    assert "VIRTUAL_ENV" not in shell.variables()
    assert shell.path()[0] == venv / PROGRAMS


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".tool-versions", "# pinned\r\ngolang 1.99.0 1.22.3  # either\r\nnodejs 20.11.1\r\n"),
        ("mise.toml", '\ufeff[env]\ngo = "1.9"\n[tools]\ngo = "1.22"  # why\nnode = ["20", "18"]\n'),
        (".mise.toml", "[tools]\n'go' = { version = 'latest', os = ['linux'] }\n[tools.node]\nversion = '20.11'\n"),
        (".config/mise/config.toml", 'tools.go = "prefix:1.22"\ntools.node = [\n  "22",\n  "20",\n]\n'),
    ],
)
def test_the_versions_that_mise_or_asdf_pin(box, shell, name, text):
    for version in ("1.9.0", "1.22.3", "1.22.1"):
        box.write(box.home / f".asdf/installs/golang/{version}/go/bin/go")
    for version in ("18.1.0", "20.11.1"):
        box.write(box.home / f".local/share/mise/installs/node/{version}" / NODE)
    box.write(name, text)
    assert not shell.fire().message
    assert set(shell.path()[:2]) == {
        box.home / ".asdf/installs/golang/1.22.3/go/bin",
        (box.home / ".local/share/mise/installs/node/20.11.1" / NODE).parent,
    }


@pytest.mark.parametrize(
    ("pin", "program"),
    [
        ('python = "3"', "python/3.13.0/bin/python"),
        ('python = "3.14.0a1"', "python/3.14.0a1/bin/python"),
        ('"core:python" = "3.13"', "python/3.13.0/bin/python"),
        ('uv = "0.5"', "uv/0.5.0/uv-x86_64-unknown-linux-musl/uv"),
        ('gh = "latest"', "gh/2.50.0/gh_2.50.0_linux_amd64/bin/gh"),
        ('"aqua:BurntSushi/ripgrep" = "14"', "aqua-burnt-sushi-ripgrep/14.1.1/rg"),
    ],
)
def test_the_folder_with_a_mise_tools_programs(box, shell, pin, program):
    installs = box.home / ".local/share/mise/installs"
    box.write(installs / "python/3.14.0a1/bin/python")
    box.write(installs / program)
    box.write("mise.toml", f"[tools]\n{pin}\n")
    shell.fire()
    assert shell.path()[0] == (installs / program).parent


def test_a_pinned_python_stays_behind_the_virtual_environment_and_a_path_is_no_version(box, shell):
    box.write(box.home / ".asdf/installs/python/3.12.1/bin/python")
    box.write(box.home / ".asdf/installs/ruby/3.3.0/bin/ruby")
    box.write(".tool-versions", f"python 3.12.1\nruby ../../../../{box.project.name} path:./tools\n")
    venv = make_venv(box)
    assert "ruby" in shell.fire().message
    assert shell.path()[:3] == [
        venv / PROGRAMS,
        box.home / ".asdf/installs/python/3.12.1/bin",
        folders(box.env["PATH"])[0],
    ]


@needs_sh
def test_nothing_is_said_of_an_envrc_that_the_user_has_denied(box, shell):
    """From 2.33 on, direnv then succeeds, and exports only its own bookkeeping."""
    box.write(".envrc", "export A=1\n")
    box.write(box.tmp / "bin/direnv", """#!/bin/sh\necho '{"DIRENV_DIR": "-/x"}'\n""").chmod(0o755)
    shell.env = {"PATH": f"{box.tmp}/bin:{box.env['PATH']}"}
    answer = shell.fire()
    assert (answer.context, answer.message) == ("", "")


def test_it_warns_when_a_loaded_file_would_override_the_tests_settings(box, shell):
    box.write(".env", "DATABASE_URL=postgres:///real\nSAME=1\n")
    box.write(".env.test", "DATABASE_URL=postgres:///test\nSAME=1\n")
    box.configure("env: {files: [.env]}", where="trusted")
    assert "whose DATABASE_URL will override .env.test" in shell.fire().message


FINDER = "MAPPING: dict[str, str] = {{'shop': '{0}/shop'}}\n"
EDITABLE = {
    "a path": {"shop.pth": "{0}\n"},
    "setuptools": {"shop.pth": "import __editable___shop_finder; x()\n", "__editable___shop_finder.py": FINDER},
    "another hook": {"shop.pth": "import _shop\n", "_shop.py": "install('shop', '{0}/shop/__init__.py')\n"},
}


def worktree_with(box, kind, place=".claude/worktrees/topic"):
    box.commit({".gitignore": ".venv\n.claude\n", "src/shop/__init__.py": ""})
    venv = make_venv(box)
    for name, text in EDITABLE[kind].items():
        box.write(venv / "lib/python3.12/site-packages" / name, text.format(box.project / "src"))
    box.git("worktree", "add", "-qb", "topic", place)
    return (box.project / place).resolve()


def run_a_command_in(box, folder):
    return box.hook("env_setup", box.payload("PreToolUse.Bash", cwd=str(folder)))


@pytest.mark.parametrize("kind", ["a path", "setuptools"])
@pytest.mark.parametrize("place", [".claude/worktrees/topic", "../it's beside"])
def test_each_checkout_imports_its_own_code(box, shell, kind, place):
    worktree = worktree_with(box, kind, place)
    shell.fire()
    cached = shell.file.read_text()
    assert "do not install" in run_a_command_in(box, worktree).context
    assert run_a_command_in(box, worktree / "src").silent
    assert shell.file.read_text() == cached
    assert shell.variables(worktree / "src")["PYTHONPATH"] == str(worktree / "src")
    assert shell.variables(worktree)["VIRTUAL_ENV"] == shell.variables(box.project)["VIRTUAL_ENV"]
    assert "PYTHONPATH" not in shell.variables(box.project)


@pytest.mark.parametrize("was_active", [False, True])
def test_a_worktrees_own_environment_is_taken_once_it_is_there(box, shell, was_active):
    worktree = worktree_with(box, "a path")
    shell.env = activated(box, box.project / ".venv") if was_active else {}
    shell.fire()
    run_a_command_in(box, worktree)
    own = make_venv(box, worktree / ".venv")
    run_a_command_in(box, worktree)
    assert shell.variables(worktree)["VIRTUAL_ENV"] == str(own)
    assert "PYTHONPATH" not in shell.variables(worktree)


@pytest.mark.parametrize("was_active", [False, True])
def test_an_environment_that_cannot_be_redirected_is_not_active_in_a_worktree(box, shell, was_active):
    worktree = worktree_with(box, "another hook")
    programs = box.project / ".venv" / PROGRAMS
    if was_active:
        shell.env = {"PATH": f"{programs}{os.pathsep}{box.env['PATH']}", "VIRTUAL_ENV": str(programs.parent)}
    shell.fire()
    answer = box.hook("env_setup", box.payload("PreToolUse.Bash", cwd=str(worktree)), env=shell.env)
    assert "would import the main checkout's code" in answer.context
    assert "Already active" not in answer.context
    assert programs not in shell.path(cwd=worktree)
    assert "VIRTUAL_ENV" not in shell.variables(worktree)
    assert programs in shell.path(cwd=box.project)


def test_a_session_that_starts_in_a_worktree_borrows_the_main_environment(box, shell):
    worktree = worktree_with(box, "a path")
    shell.env = {"CLAUDE_PROJECT_DIR": str(worktree)}
    shell.fire(cwd=str(worktree))
    assert shell.variables(worktree)["PYTHONPATH"] == str(worktree / "src")


def test_a_session_from_a_subfolder_keeps_its_environment_at_a_worktrees_top(box, shell):
    box.commit({".gitignore": ".venv\n.claude\n", "backend/app.py": ""})
    venv = make_venv(box, "backend/.venv")
    box.write(venv / "lib/python3.12/site-packages/app.pth", f"{box.project}/backend\n")
    worktree = box.project / ".claude/worktrees/topic"
    box.git("worktree", "add", "-qb", "topic", worktree)
    shell.env = {"CLAUDE_PROJECT_DIR": str(box.project / "backend")}
    shell.fire(cwd=str(box.project / "backend"))
    box.hook("env_setup", box.payload("PreToolUse.Bash", cwd=str(worktree)), env=shell.env)
    assert shell.path(cwd=worktree)[0] == venv / PROGRAMS
    assert shell.variables(worktree)["PYTHONPATH"] == str(worktree / "backend")


@needs_links
def test_npm_workspaces_are_not_borrowed(box, shell):
    worktree = worktree_with(box, "a path")
    box.write("node_modules/.bin/tool")
    box.write("node_modules/.package-lock.json")
    (box.project / "node_modules/shop").symlink_to("../src/shop")
    shell.fire()
    assert "Install the npm dependencies here" in run_a_command_in(box, worktree).context
    assert box.project / "node_modules/.bin" not in shell.path(cwd=worktree)
