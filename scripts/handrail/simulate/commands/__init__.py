"""The programs that the guard knows. Each has a handler, or rows in the table of hazards, or both.

A handler is called once for each start of its program. It yields what the program would do, in order: effects, and the
steps in `call`. It changes nothing itself. One that yields nothing says that the program touches no file.
"""

from __future__ import annotations

from handrail.shell.state import Command, absolute
from handrail.simulate.call import Call, Steps, UnmodelledEffects, program_name

MAX_WRAPPER_WORDS = 16

# The module whose `COMMANDS` has each program's handler. It is imported only when one of its programs is run.
# fmt: off
FAMILIES = {
    "archives": (
        "tar", "bsdtar", "zip", "unzip", "7z", "7za", "7zz", "gzip", "gunzip", "bzip2", "bunzip2", "xz", "unxz", "zstd",
        "unzstd",
    ),
    "databases": (
        "psql", "pgcli", "usql", "mysql", "mariadb", "mycli", "sqlcmd", "clickhouse", "clickhouse-client", "snowsql",
        "snow", "cockroach", "cqlsh", "trino", "beeline", "hive", "spark-sql", "sqlplus", "sqlite3", "sqlite", "duckdb",
        "redis-cli", "valkey-cli", "keydb-cli", "mongo", "mongosh", "prisma", "wrangler", "bq", "turso", "wp", "drush",
        "supabase", "pscale", "manage.py", "django-admin", "django", "flask", "rails", "artisan", "console", "mix",
        "iex",
    ),
    "files": (
        "rm", "unlink", "rmdir", "shred", "srm", "truncate", "fallocate", "tee", "dd", "mkdir", "touch", "mktemp",
        "sponge",
    ),
    "find": ("find", "bfs", "fd", "fdfind"),
    "forges": ("gh", "glab"),
    "git": ("git",),
    "http": (
        "curl", "wget", "http", "https", "xh", "invoke-restmethod", "invoke-webrequest", "irm", "iwr",
    ),
    "inline": ("python", "py", "pypy", "pypy3", "ipython", "node", "nodejs", "tsx", "ts-node", "perl", "ruby", "php"),
    "machine": ("chmod", "chown", "chgrp", "crontab", "handrail", "handrail_cli.py", "claude", "codex", "copilot"),
    "make": ("make",),
    "packages": (
        "npm", "pnpm", "yarn", "bun", "deno", "npx", "bunx", "pnpx", "turbo", "lerna", "rimraf", "del-cli", "del",
        "npm-run-all", "run-s", "run-p", "concurrently", "nr",
    ),
    "printers": (
        "echo", "printf", "yes", "cat", "pwd", "ls", "dirname", "basename", "realpath", "readlink", "seq", "grep",
        "egrep", "rg", "head", "tail", "sort", "uniq", "tr", "cut",
    ),
    "remotes": (
        "ssh", "sshpass", "docker", "podman", "nerdctl", "docker-compose", "podman-compose", "kubectl", "oc", "k",
        "gcloud", "aws", "fly", "flyctl", "vagrant", "heroku", "railway", "ansible",
        "adb", "lxc", "incus", "multipass", "limactl", "dokku", "kamal", "ddev", "lando", "sail", "bwrap", "chroot",
    ),
    "scaffolders": (
        "create-", "degit", "tiged", "giget", "nuxi", "vue", "ng", "laravel", "jekyll", "flutter", "cookiecutter",
        "copier", "sv", "venv", "virtualenv", "express", "express-generator",
    ),
    "scripts": (
        "sh", "bash", "zsh", "dash", "ksh", "ash", "mksh", "yash", "rbash", "fish", "csh", "tcsh", "nu", "xonsh",
        "elvish", "rc", "osascript",
    ),
    "search": ("sed", "awk", "mawk", "nawk"),
    "tasks": (
        "uv", "uvx", "poetry", "pdm", "hatch", "pipenv", "pipx", "rye", "pixi", "poe", "mise", "composer", "just",
        "task",
    ),
    "terraform": ("terraform", "tofu", "terragrunt"),
    "transfers": ("cp", "gcp", "mv", "ln", "install", "rsync", "scp", "ditto"),
    "windows": ("pwsh", "powershell", "cmd", "robocopy", "xcopy", "wsl"),
    "wrappers": (
        "sudo", "doas", "pkexec", "su", "runuser", "sg", "gosu", "env", "time", "timeout", "nohup", "nice", "ionice",
        "taskset", "chrt", "stdbuf", "setsid", "exec", "caffeinate", "arch", "chronic", "unbuffer", "busybox", "toybox",
        "flock", "strace", "ltrace", "unshare", "nsenter", "systemd-run", "xvfb-run", "script", "screen", "tmux",
        "watch", "watchexec", "nodemon", "entr", "hyperfine", "xargs", "parallel", "conda", "mamba", "micromamba",
        "bundle", "nix", "nix-shell", "direnv", "dotenv", "dotenvx", "env-cmd", "cross-env", "cross-env-shell", "shx",
        "doppler", "infisical", "op", "aws-vault", "chamber", "envchain", "sops", "fakeroot", "firejail", "valgrind",
        "rlwrap", "torsocks", "numactl", "prlimit", "setpriv", "at", "batch", "run0", "setarch", "lockf", "eatmydata",
        "nocache", "cpulimit", "proot", "systemd-inhibit", "dbus-run-session", "perf", "cargo", "xcrun", "rtk",
    ),
}
# fmt: on
FAMILY_OF = {name: family for family, names in FAMILIES.items() for name in names}


def by_rows(call: Call) -> Steps:
    """What the table says of a program. A handler leaves to this whatever it does not deal with itself."""
    if rows := rows_for(call.name):
        from handrail.simulate.commands.matching import hazards

        yield from hazards(call, rows)
    yield UnmodelledEffects()


def is_known(word: str) -> bool:
    """Whether a word names a program with a handler or rows, or is a line that starts with one."""
    name = program_name(word.partition(" ")[0])
    return name in FAMILY_OF or (name[:1].isalpha() and bool(rows_for(name)))


def rows_for(name: str) -> list[tuple[str, str, str]]:
    """The rule, the pattern and the harm of each row for a program."""
    from handrail.simulate.commands.rows import ROWS

    stem = name.partition(".")[0]  # as of `mkfs.ext4` and `manage.py`
    return [
        (rule, pattern, what)
        for rule, rows in ROWS.items()
        for pattern, what in rows.items()
        if stem in pattern and stem in pattern.partition(" ")[0].split("|")
    ]


def programs_by_rule() -> dict[str, list[str]]:
    """For the docs: the programs that each rule for what is out of reach knows."""
    from handrail.simulate.commands.rows import ROWS

    by_handlers = {
        "database": FAMILIES["databases"],
        "infrastructure": ("curl", "wget", "http", "xh"),
        "remote-files": ("ssh", "rsync", "docker", "kubectl", "ansible"),
        "scheduled-jobs": ("crontab",),
        "catastrophe": ("chmod", "chown", "chgrp"),
    }
    table = {}
    for rule, rows in ROWS.items():
        names = {name for pattern in rows for name in pattern.partition(" ")[0].split("|")}
        table[rule] = sorted(names.union(by_handlers.get(rule, ())))
    return table


def inputs(command: Command) -> dict[str, bool]:
    """The files that a program's output may be made from: those piped to it, and any that it is given."""
    named = (absolute(word, command.cwd) for word in command.argv[1:20] if word[:1] != "-" and len(word) < 300)
    return dict.fromkeys([*command.stdin.sources, *named], False)
