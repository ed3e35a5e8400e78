"""The programs that the guard knows. Each has a handler, or rows in the table of hazards, or both.

A handler is called once for each start of its program. It yields what the program would do, in order: effects, and the
steps in `call`. It changes nothing itself. One that yields nothing says that the program touches no file.
"""

from handrail.simulate.call import Call, Steps, UnmodelledEffects, program_name
from handrail.simulate.commands.matching import hazards, programs_of
from handrail.simulate.commands.rows import ROWS

MAX_WRAPPER_WORDS = 16

# By module, the programs whose handler has the program's own name. A module is imported when one of its programs runs.
_NAMESAKES = {
    "archives": "unzip",
    "files": "rmdir shred truncate fallocate dd mkdir touch mktemp",
    "git": "git",
    "machine": "crontab",
    "make": "make",
    "packages": "concurrently deno nr",
    "printers": "echo printf yes cat pwd ls dirname basename seq sort uniq tr cut",
    "remotes": "ssh ansible chroot",
    "scripts": "osascript",
    "search": "sed",
    "tasks": "mise composer just task",
    "transfers": "mv ln rsync scp ditto",
    "windows": "wsl",
    "windows.cmd": "cmd robocopy xcopy",
    "wrappers": "env hyperfine nix tmux xargs parallel",
}
# Each other handler, and its programs.
_SHARED = {
    "archives.tar": "tar bsdtar",
    "archives.zip_": "zip",
    "archives.seven_zip": "7z 7za 7zz",
    "archives.compress": "gzip gunzip bzip2 bunzip2 xz unxz zstd unzstd",
    "databases.sql_client": "psql pgcli usql mysql mariadb mycli sqlcmd clickhouse clickhouse-client snowsql snow "
    "cockroach cqlsh trino beeline hive spark-sql sqlplus",
    "databases.sqlite": "sqlite3 sqlite duckdb",
    "databases.redis": "redis-cli valkey-cli keydb-cli",
    "databases.mongo": "mongo mongosh",
    "databases.console": "prisma wrangler bq turso wp drush supabase pscale manage.py django-admin django flask rails "
    "artisan console mix iex",
    "files.rm": "rm unlink srm",
    "files.tee": "tee sponge",
    "find.find": "find bfs",
    "find.fd": "fd fdfind",
    "forges.forge": "gh glab",
    "http.download": "curl wget",
    "http.httpie": "http https xh",
    "http.cmdlet": "invoke-restmethod invoke-webrequest irm iwr",
    "inline.python": "python py pypy pypy3 ipython",
    "inline.interpreter": "node nodejs tsx ts-node perl ruby php",
    "machine.permissions": "chmod chown chgrp",
    "machine.handrail": "handrail handrail_cli.py",
    "machine.agent": "claude codex copilot",
    "packages.manager": "npm pnpm yarn bun",
    "packages.npx": "npx bunx pnpx",
    "packages.monorepo_runner": "turbo lerna",
    "packages.rimraf": "rimraf del del-cli",
    "packages.run_all": "npm-run-all run-s run-p",
    "printers.realpath": "realpath readlink",
    "printers.grep": "grep egrep rg",
    "printers.head_or_tail": "head tail",
    "remotes.docker": "docker podman nerdctl docker-compose podman-compose",
    "remotes.kubectl": "kubectl oc k",
    "remotes.development_container": "sail ddev lando",
    "remotes.platform": "gcloud aws fly flyctl vagrant heroku railway adb lxc incus multipass limactl dokku kamal",
    "remotes.bubblewrap": "bwrap",
    "scaffolders.scaffolder": "create- degit tiged giget nuxi vue ng laravel jekyll flutter cookiecutter copier sv "
    "venv virtualenv express express-generator",
    "scripts.shell": "sh bash zsh dash ksh ash mksh yash rbash fish csh tcsh nu xonsh elvish rc",
    "search.awk": "awk mawk nawk",
    "tasks.manager": "uv uvx poetry pdm hatch pipenv pipx rye pixi poe",
    "terraform.terraform": "terraform tofu terragrunt",
    "transfers.cp": "cp gcp install",
    "windows.powershell.pwsh": "pwsh powershell",
    "wrappers.wrapper": "sudo doas pkexec su runuser sg gosu time timeout nohup nice ionice taskset chrt stdbuf setsid "
    "exec caffeinate arch chronic unbuffer busybox toybox flock strace ltrace unshare nsenter systemd-run xvfb-run "
    "script screen nodemon conda mamba micromamba bundle nix-shell direnv dotenv dotenvx env-cmd cross-env shx doppler "
    "infisical op aws-vault chamber envchain fakeroot firejail valgrind rlwrap torsocks numactl prlimit setpriv run0 "
    "setarch lockf eatmydata nocache cpulimit proot systemd-inhibit dbus-run-session perf cargo xcrun rtk sshpass sops "
    "watch watchexec entr cross-env-shell",
    "wrappers.at": "at batch",
}
HANDLERS = {name: f"{module}.{name}" for module, names in _NAMESAKES.items() for name in names.split()}
HANDLERS.update((name, handler) for handler, names in _SHARED.items() for name in names.split())
FAMILY_OF = {name: handler.partition(".")[0] for name, handler in HANDLERS.items()}


def by_rows(call: Call) -> Steps:
    """What the table says of a program. A handler leaves to this whatever it does not deal with itself."""
    if rows := rows_for(call.name):
        yield from hazards(call, rows)
    yield UnmodelledEffects()


def is_known(word: str) -> bool:
    """Whether a word names a program with a handler or rows, or is a line that starts with one."""
    name = program_name(word.partition(" ")[0])
    return name in FAMILY_OF or (name[:1].isalpha() and bool(rows_for(name)))


def rows_for(name: str) -> list[tuple[str, str, str]]:
    """The rule, the pattern and the harm of each row for a program."""
    stem = name.partition(".")[0]  # as of `mkfs.ext4` and `manage.py`
    rows = ((rule, pattern, what) for rule in ROWS for pattern, what in ROWS[rule].items() if stem in pattern)
    return [(rule, pattern, what) for rule, pattern, what in rows if stem in programs_of(pattern)]
