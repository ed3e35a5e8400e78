"""Programs that start another program on this machine."""

import shlex

from handrail.shell import UNKNOWN
from handrail.shell.state import Stream
from handrail.simulate.call import Call, Print, Run, Script, Steps, UnmodelledEffects, program_name
from handrail.simulate.commands import FAMILY_OF, MAX_WRAPPER_WORDS, by_rows, is_known, rows_for
from handrail.simulate.options import Options, read_usage, without_leading

# The words before the program (`_` is any one), and the options that take a value. Of those, `chdir` names a
# folder to run in, `command` is a line for a shell, and `env-file` names a file of variables.
WRAPPERS = {
    **dict.fromkeys(("sudo", "run0"), "u|user= g|group= p|prompt= C= h= D|chdir="),
    "doas": "u= C=",
    "pkexec": "user=",
    "su _": "c|command= s|shell=",
    "runuser": "u|user= g|group= c|command= l|login=",
    "sg _": "c|command=",
    "gosu _": "",
    "time": "f|format= o|output=",
    "timeout _": "s|signal= k|kill-after=",
    "flock _": "w|timeout= E= c|command=",
    "lockf _": "t=",
    "setarch _": "",
    "cpulimit": "l|limit= p|pid= e|exe=",
    "proot": "r|rootfs= b|bind= w|cwd|chdir=",
    "systemd-inhibit": "what= who= why= mode=",
    "xcrun": "sdk= toolchain= f|find",
    "cargo watch": "s|shell|command= x|exec= w|watch= i|ignore= d|delay= C|workdir|chdir=",
    **dict.fromkeys(("perf stat", "perf record", "perf trace"), "e|event= o|output= r|repeat= F|freq= p|pid= C|cpu="),
    "nice": "n|adjustment=",
    "ionice": "c= n=",
    "taskset _": "",
    "chrt _": "",
    "stdbuf": "i= o= e=",
    "caffeinate": "t= w=",
    "exec": "a=",
    "sshpass": "p= f= d= P=",
    "watch": "n|interval=",
    "watchexec": "w|watch= e|exts= i|ignore= f|filter= d|debounce= shell=",
    "strace": "o|output= e= p= s= u= E= P= a= I= b= S= X=",
    "ltrace": "o|output= e= p= s= u= l= n=",
    "unshare": "w|wd|chdir= S|setuid= G|setgid= map-user= map-group= propagation=",
    "nsenter": "t|target= S|setuid= G|setgid=",
    "systemd-run": "u|unit= p|property= E|setenv= M|machine= uid= gid= slice= description= working-directory|chdir=",
    "xvfb-run": "s|server-args= n|server-num= e|error-file= f|auth-file=",
    "script _": "c|command=",
    "screen": "S= c= t= T= p= X=",
    "nodemon": "x|exec|command= w|watch= e|ext= i|ignore= d|delay=",
    "nix-shell _": "run|command= A|attr= I=",
    "direnv exec _": "",
    "dotenv": "e|f|file|env-file= v=",
    "dotenv run": "f|file|env-file=",
    "dotenvx run": "f|env-file= e|env=",
    "env-cmd": "f|file|env-file= e|environments=",
    "bundle exec": "gemfile=",
    **dict.fromkeys(("conda run", "mamba run", "micromamba run"), "n|name= p|prefix= cwd|chdir="),
    **dict.fromkeys(("fakeroot", "firejail", "valgrind", "rlwrap", "torsocks", "numactl", "prlimit", "setpriv"), ""),
    **dict.fromkeys(("nohup", "setsid", "chronic", "unbuffer", "busybox", "toybox", "arch", "cross-env", "shx"), ""),
    **dict.fromkeys(("eatmydata", "nocache", "dbus-run-session", "rtk", "rtk proxy", "entr", "cross-env-shell"), ""),
}
# These fetch the variables of a deployed environment, so what the command itself sets may no longer apply.
SECRET_SUPPLIERS = {
    "doppler run": "p|project= c|config= t|token= command= scope= mount= fallback=",
    "railway run": "s|service= e|environment=",
    "infisical run": "e|env= path= token= projectId= c|command= tags= domain=",
    "op run": "env-file|references= account=",
    "aws-vault exec _": "d|duration= region= t|mfa-token= prompt= backend=",
    "chamber exec _": "b|backend=",
    "envchain _": "",
    "sops exec-env _": "",
    "heroku local:run": "e|env= p|port=",
}
# These join their words, and give them to a shell.
_LINE_RUNNERS = ("watch", "watchexec", "entr", "cross-env-shell", "sops")
_SUPPLIED = {"DATABASE_URL": UNKNOWN, "DB_DATABASE": UNKNOWN}


def wrapper(call: Call) -> Steps:
    usages = {**WRAPPERS, **SECRET_SUPPLIERS}
    for usage in sorted((each for each in usages if each.split()[0] == call.name), key=len, reverse=True):
        if options := read_usage(usage, usages[usage], call.args):
            yield _wrapped(call, options, is_supplied=usage in SECRET_SUPPLIERS)
            return
    yield from by_rows(call)


def _wrapped(call: Call, options: Options, *, is_supplied: bool) -> Run:
    cwd = call.path(options.get("chdir")) if "chdir" in options else ""
    variables = {**_from_env_files(call, options.all("env-file")), **(_SUPPLIED if is_supplied else {})}
    words = without_leading("-", options.operands)
    if line := " ".join(words) if call.name in _LINE_RUNNERS else "\n".join(options.all("command")):
        return Script(line, cwd=cwd, variables=variables)
    if is_supplied and "--" in call.args:
        words = call.args[call.args.index("--") + 1 :]
    return _with_assignments(words, cwd, variables)


def _from_env_files(call: Call, names: list[str]) -> dict[str, str]:
    """The first file to set a variable wins, unless it is set already."""
    found = {variable: value for name in reversed(names) for variable, value in call.env_file(name).items()}
    return {variable: value for variable, value in found.items() if variable not in call.environment}


def _with_assignments(words: list[str], cwd: str, variables: dict[str, str]) -> Run:
    while words and "=" in words[0] and words[0].partition("=")[0].isidentifier():
        name, _, value = words[0].partition("=")
        words, variables = words[1:], {**variables, name: value}
    return Run(words, cwd=cwd, variables=variables)


def env(call: Call) -> Steps:
    options = Options(_with_split_string(call.args), "u|unset= C|chdir= P= a|argv0=", in_order=True)
    cwd = call.path(options.get("chdir")) if "chdir" in options else ""
    yield _with_assignments(without_leading("-", options.operands), cwd, dict.fromkeys(options.all("unset"), ""))


def _with_split_string(arguments: list[str]) -> list[str]:
    """The words of `-S TEXT` take its place among env's arguments."""
    for end in range(1, min(len(arguments), MAX_WRAPPER_WORDS) + 1):
        options = Options(arguments[:end], "u|unset= C|chdir= P= S|split-string=", in_order=True)
        if options.operands:
            break
        if text := options.get("split-string"):
            folders = [f"--chdir={folder}" for folder in options.all("chdir")]
            return [*folders, *_words(text), *arguments[end:]]
    return arguments


# Wrappers with a syntax of their own


def hyperfine(call: Call) -> Steps:
    options = Options(call.args, "s|setup|p|c|cleanup|conclude|prepare= w|warmup= r|runs= m= M= n|command-name= S=")
    yield from map(Script, options.all("prepare") + options.operands)


def nix(call: Call) -> Steps:
    start = next((place for place, word in enumerate(call.args, 1) if word in ("-c", "--command")), None)
    yield Run(call.args[start:]) if start else UnmodelledEffects()


def at(call: Call) -> Steps:
    options = Options(call.args, "f= q= t=")
    if not options.any_of("l", "r", "d", "c"):
        yield Script(call.read_all(options.all("f")).text, stdin=Stream())


def tmux(call: Call) -> Steps:
    verb, *rest = Options(call.args, "L= S= f=", in_order=True).operands or [""]
    later = rest[rest.index(";") :] if ";" in rest else []
    rest = rest[: len(rest) - len(later)]
    options = Options(rest, "s= n= t= c= e= x= y= F=", in_order=True)
    cwd, words = call.path(options.get("c", ".")), options.operands
    if verb in ("new", "new-session", "neww", "new-window", "splitw", "split-window", "run", "run-shell"):
        yield Script(words[0], cwd=cwd) if len(words) == 1 else Run(words, cwd=cwd)
    elif verb in ("send", "send-keys") and words[-1:] in (["Enter"], ["C-m"]):
        # The pane may hold any program, so only a line that starts with a known one is taken for a command.
        line = "".join(" " if word == "Space" else word for word in words[:-1])
        if line.startswith("cd ") or is_known(line):
            yield Script(line)
    yield Run(["tmux", *later[1:]]) if later else UnmodelledEffects()


# Wrappers that make command lines from a list


def xargs(call: Call) -> Steps:
    spec = (
        "0|null d|delimiter= I= J= i|replace=? n|max-args= L= P|max-procs= s|max-chars= E= a|arg-file= "
        "r|no-run-if-empty process-slot-var= R= S="
    )
    options = Options(call.args, spec, in_order=True)
    text = call.read_all(options.all("arg-file")).text
    placeholder = options.get("I") or options.get("J")
    if "replace" in options:
        placeholder = options.get("replace") or "{}"
    if options.any_of("R", "S") and not placeholder:
        return  # BSD's refuses these without -I, and GNU's lacks them
    by_line = placeholder or options.any_of("null", "delimiter")
    items = [line.strip() for line in text.splitlines() if line] if by_line else _words(text)
    argv = options.operands or ["echo"]
    if placeholder:
        runs = [[word.replace(placeholder, item) for word in argv] for item in items]
    elif options.get("max-args") == "1" and items:
        runs = [[*argv, item] for item in items]
    else:  # GNU's runs the command once even with nothing to add
        runs = [argv + items] if items or "no-run-if-empty" not in options else []
    yield from (Run(run, stdin=Stream()) for run in runs)


def _words(text: str) -> list[str]:
    try:
        return shlex.split(text) if any(char in text for char in "'\"\\") else text.split()
    except ValueError:
        return [UNKNOWN]


def parallel(call: Call) -> Steps:
    spec = "j|P|jobs= n= N= I= results= joblog= timeout= delay= halt= retries= colsep= tmpdir= q|quote dry-run"
    options = Options(call.args, spec, in_order=True)
    words = options.operands
    end = words.index(":::") if ":::" in words else len(words)
    line = " ".join(words[:end]).replace(options.get("I", "{1}"), "{}")
    items = [word for word in words[end + 1 :] if word != ":::"] or call.stdin.text.splitlines()
    holds_code = FAMILY_OF.get(program_name(options.first)) in ("inline", "search")  # which is meant to stay one word
    for item in [] if "dry-run" in options else items:
        if "quote" in options or holds_code:
            yield Run([word.replace("{}", item) for word in words[:end]] + ([] if "{}" in line else [item]))
        elif line:
            yield Script(line.replace("{}", shlex.quote(item)) if "{}" in line else f"{line} {shlex.quote(item)}")
        else:
            yield Script(item)


# Wrappers that have no entry here

_RUN_VERBS = ("run", "exec", "x", "execute", "with", "wrap", "do", "shell", "launch")
_READING_VERBS = {"explain", "check", "test", "lint", "parse", "help", "search", "grep", "status", "log", "diff", "ask"}
_DISTINCTIVE = ("sudo", "sshpass", "npx", "bunx", "npm", "pnpm", "yarn", "bundle", "uv", "poetry", "rsync", "find")
_LINE_OPTIONS = ("-c", "--command", "--cmd", "--exec", "--execute", "--run", "--shell")
# Their arguments are text, or names to look up, or are meant for a program of the user's own.
_NOT_WRAPPERS = """
    man info tldr cheat help which whereis whatis apropos where less more bat wc file stat diff ack ag pgrep pkill
    killall pidof logger say cowsay notify-send wall shellcheck shfmt jq ollama llm codex gemini go swift zig stack
    cabal bazel gradle gradlew mvn java pytest tox nox jest vitest mocha rspec playwright bats apt apt-get brew pip pip3
    dnf yum apk pacman figlet strings ldd nm objdump otool command type true false test sleep
""".split()


def unknown_wrapper(call: Call) -> Steps:
    """Follows a known program among the arguments of an unknown one, where they have the shape of a command line.

    That is after `--`, as the value of an option such as `--exec`, after a verb such as `run` and at most one name, or
    after nothing but options and numbers.
    """
    if call.name in _NOT_WRAPPERS or not call.name[:1].isalpha() or "=" in call.name:
        return
    words = call.args[:MAX_WRAPPER_WORDS]
    if "--" in words:
        end = words.index("--")
        argv = [] if set(words[:end]) & _READING_VERBS else _with_assignments(call.args[end + 1 :], "", {}).argv
    elif rows_for(call.name) and not any(map(_is_run_verb, words[:2])):
        return  # it has verbs of its own, such as `rm`
    else:
        argv = _find_command(call.args, has_verb=_is_run_verb(call.name))
    if argv and is_known(argv[0]):
        is_line = len(argv) == 1 and any(map(_is_run_verb, words))
        yield Script(argv[0], variables=_SUPPLIED) if is_line else Run(argv, variables=_SUPPLIED)
    elif line := _line_in_option(call.name, words):
        yield Script(line, variables=_SUPPLIED)
    else:
        return
    yield Print()
    yield UnmodelledEffects()


def _line_in_option(program: str, words: list[str]) -> str:
    """A script such as `check.py`, or a verb such as `explain`, more likely takes a line to look at it."""
    if "." in program or not _READING_VERBS.isdisjoint([*program.split("-"), *words]):
        return ""
    for word, following in zip(words, [*words[1:], ""]):
        option, _, attached = word.partition("=")
        line = attached or following
        if option in _LINE_OPTIONS and " " in line and is_known(line):
            return line
    return ""


def _is_run_verb(word: str) -> bool:
    """Also as a part of a name, as in `dev:exec` and `with-secrets`."""
    return word[:1] != "-" and " " not in word and any(part in _RUN_VERBS for part in word.replace(":", "-").split("-"))


def _find_command(arguments: list[str], *, has_verb: bool) -> list[str]:
    may_be_name = has_verb
    for place, (before, word) in enumerate(zip(["", *arguments], arguments[:MAX_WRAPPER_WORDS])):
        argv, may_be_value = arguments[place:], before[:1] == "-" and "=" not in before
        if is_known(word) and (_is_run_verb(before) or (argv[1:] and _is_unmistakable(argv))):
            return argv
        if _is_run_verb(word) and not has_verb:
            has_verb = may_be_name = True
        elif word[:1] != "-" and not (may_be_value or word[:1].isdigit() or "=" in word):
            if not may_be_name:
                break
            may_be_name = False
    return []


def _is_unmistakable(argv: list[str]) -> bool:
    """Many programs have a subcommand `rm`, `env` or `install`, or an option whose value is `bash`."""
    name = program_name(argv[0])
    family = FAMILY_OF.get(name)
    if name == "rm":
        options = Options(argv[1:], "r|R|recursive f|force")
        return argv[0].endswith("bin/rm") or ("recursive" in options and "force" in options)
    if family in ("scripts", "inline"):
        return argv[1] in ("-c", "-lc", "-ec", "-e") or program_name(argv[1]) in ("manage.py", "artisan")
    return name in _DISTINCTIVE or family in (None, "databases", "git", "remotes")
