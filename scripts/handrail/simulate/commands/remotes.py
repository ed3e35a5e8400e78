"""Programs that run a command on another machine, in a container or under another root folder."""

import os
import re

from handrail.shell import UNKNOWN
from handrail.simulate import effects, git_effects, zones
from handrail.simulate.call import Call, Run, Steps, UnmodelledEffects
from handrail.simulate.commands import by_rows
from handrail.simulate.options import Options, read_usage, without_leading

_SSH = " ".join(f"{letter}=" for letter in "BbcDEeFIiJLlmOoPpQRSWw")
_DOCKER = "H|host= c|context= config= l|log-level= f|file= p|project-name= profile= env-file= project-directory="
_DOCKER_RUN = (
    "e|env= env-file= u|user= w|workdir= v|volume= mount= entrypoint= name= p|publish= net|network= platform= "
    "l|label= h|hostname= m|memory= cpus= gpus= pull= restart= add-host= cap-add= cap-drop= device= shm-size= link= "
    "security-opt= tmpfs= ulimit= volumes-from= index= ipc= pid= dns= expose= log-driver= log-opt= runtime= userns="
)
_MOUNT_FIELDS = (("source", "src"), ("target", "dst", "destination"))
# How many values each option takes.
_BUBBLEWRAP_VALUES = {
    **dict.fromkeys(("bind", "dev-bind", "ro-bind", "symlink", "setenv", "chmod", "file", "bind-data"), 2),
    **dict.fromkeys(("tmpfs", "dev", "proc", "dir", "chdir", "remount-ro", "unsetenv", "uid", "gid", "hostname"), 1),
    **dict.fromkeys(("cap-add", "cap-drop", "perms", "size", "seccomp", "argv0", "mqueue", "lock-file"), 1),
}
_KUBECTL = (
    "n|namespace= c|container= context= kubeconfig= cluster= user= s|server= as= l|selector= field-selector= "
    "grace-period= timeout= o|output= f|filename= k|kustomize= A|all-namespaces|all"
)
# A controller makes these anew, or they have finished.
_REPLACEABLE_KINDS = ("po", "pod", "pods", "job", "jobs")
# The words before the command that a tool runs elsewhere (`_` is any one), and the options that take a value.
_REMOTE_RUNNERS = {
    **dict.fromkeys(("heroku run", "heroku run:detached", "heroku ps:exec"), "a|app= r|remote= s|size= e|env= d|dyno="),
    "railway ssh": "s|service= e|environment= p|project=",
    "adb shell": "s= t= H= P=",
    **dict.fromkeys(("lxc exec _", "incus exec _", "multipass exec _", "limactl shell _", "dokku run _"), ""),
    "kamal app exec": "d|destination= r|roles= h|hosts=",
}
# The option in which a tool takes a line to run elsewhere, and the word that must be there too.
_LINE_OPTIONS = {
    **dict.fromkeys(("gcloud", "fly", "flyctl", "vagrant"), ("c|C|command=", "ssh")),
    "aws": ("command=", "execute-command"),
}


def as_hazards(effect: effects.Effect, place: str) -> list[effects.Effect]:
    """What an effect amounts to in a place where the guard cannot look at what it would lose."""
    if isinstance(effect, effects.Forceful):
        return [effect]
    if isinstance(effect, effects.FileEffect):
        path = effect.path
        is_wiped = isinstance(effect, (effects.Delete, effects.Wipe))
        is_expendable = path.startswith(("/tmp/", "/var/tmp/", "/var/cache/")) or zones.ends_rebuildable(path)
        if not zones.is_disk(path) and (not is_wiped or is_expendable):
            return []
        what = f"destroy {path.replace('/~', '~').replace(UNKNOWN, '…')} on {place}"
    elif effect.destroys and not (isinstance(effect, git_effects.Discard) and "worktree" not in effect.flags):
        what = f"discard git changes or commits on {place}"
    else:
        return []
    return [effects.Hazard("remote-files", f"{what}, where handrail cannot look or save")]


def _line(words: list[str], place: str) -> Run:
    """Without words, the remote shell reads its input."""
    return Run(["sh", "-c", " ".join(words)] if words else ["sh"], on=place)


def ssh(call: Call) -> Steps:
    host, *rest = Options(call.args, _SSH, in_order=True).operands or [""]
    if host:
        yield _line(Options(rest, _SSH, in_order=True).operands, host)
    yield UnmodelledEffects()


def platform(call: Call) -> Steps:
    """Hosting tools, which have a subcommand that runs something on their machines."""
    place = f"a machine of {call.name}"
    if words := _remote_command(call):
        yield _line(words, place) if len(words) == 1 else Run(words, on=place)
        yield UnmodelledEffects()
    elif (call.name == "railway" and "run" in call.args) or "local:run" in call.args:
        from handrail.simulate.commands.wrappers import wrapper

        yield from wrapper(call)
    else:
        from handrail.simulate.commands.databases import console

        yield from console(call)


def _remote_command(call: Call) -> list[str]:
    line_option, verb = _LINE_OPTIONS.get(call.name, ("", ""))
    own = Options(call.args, line_option)
    if verb in own.operands and "command" in own:
        return [own.get("command")]
    for usage, spec in _REMOTE_RUNNERS.items():
        if usage.split()[0] == call.name and (options := read_usage(usage, spec, call.args)):
            # A quoted line may be followed by more of the tool's own options.
            return [options.first] if " " in options.first else options.operands
    return []


def ansible(call: Call) -> Steps:
    options = Options(call.args, "m|module-name= a|args= i|inventory= u|user= l|limit= e|extra-vars= C|check")
    module, line = options.get("module-name", "command").rpartition(".")[2], options.get("args")
    fields = dict(field.partition("=")[::2] for field in line.split())
    if "check" not in options and module in ("command", "shell", "raw"):
        yield _line([line], options.first)
    elif "check" not in options and module == "file" and fields.get("state") == "absent":
        yield Run(["rm", "-rf", fields.get("path", fields.get("dest", ""))], on=options.first)
    yield UnmodelledEffects()


def development_container(call: Call) -> Steps:
    """`sail`, `ddev` and `lando` run the project's tools in a container that has the project's folder mounted."""
    words = without_leading("exec", call.args)
    if words != call.args or words[:1] in (["artisan"], ["php"], ["composer"], ["drush"], ["wp"], ["mysql"], ["psql"]):
        yield Run(words)
    else:
        yield from by_rows(call)


def docker(call: Call) -> Steps:
    verb, *rest = Options(call.args, _DOCKER, in_order=True).operands or [""]
    is_compose = verb == "compose" or call.name.endswith("compose")
    if verb in ("compose", "container"):
        verb, *rest = Options(rest, _DOCKER, in_order=True).operands or [""]
    if verb not in ("exec", "run"):
        yield from by_rows(call)
        return
    options = Options(rest, _DOCKER_RUN, in_order=True)
    name, *argv = options.operands or [""]
    argv = options.all("entrypoint")[-1:] + argv
    variables = dict(setting.partition("=")[::2] for setting in options.all("env") if "=" in setting)
    mounts = _mounts(options)
    if bound := {inside: call.path(source) for inside, source in mounts.items() if source[:1] in "./"}:
        cwd, *argv = _as_on_host([options.get("workdir", "/"), *argv], bound)
        yield Run(argv, cwd=cwd, variables=variables)
    else:
        is_new = verb == "run" and not is_compose and not mounts and "volumes-from" not in options
        place = f"the container {name}"
        yield Run(argv, cwd=options.get("workdir"), variables=variables, on=place, throwaway=is_new)
    yield UnmodelledEffects()


def _mounts(options: Options) -> dict[str, str]:
    """What can be written through each mount, by its path in the container."""
    volumes = [volume.split(":") for volume in options.all("volume")]
    found = {fields[1]: fields[0] for fields in volumes if len(fields) > 1 and fields[2:] != ["ro"]}
    for mount in options.all("mount"):
        fields = dict(field.partition("=")[::2] for field in mount.split(","))
        source, target = (next(filter(None, map(fields.get, names)), "") for names in _MOUNT_FIELDS)
        if fields.keys().isdisjoint(("ro", "readonly")):
            found[target] = source
    return {inside.rstrip("/"): source for inside, source in found.items() if source}


def _nowhere() -> str:
    return f"/tmp/container-{os.urandom(4).hex()}"


def _as_on_host(words: list[str], bound: dict[str, str]) -> list[str]:
    """Rewrites a container's absolute paths: a mounted one to the host's, and any other to one that is not there."""
    nowhere = _nowhere()

    def rewrite(match: re.Match[str]) -> str:
        path = match.group()
        inside = max((mount for mount in bound if f"{path}/".startswith(f"{mount}/")), key=len, default=None)
        if not inside and path.startswith("/dev/"):
            return path
        if inside is None:
            return nowhere + path
        is_in_a_line = " " in match.string and " " in bound[inside]
        return (bound[inside].replace(" ", "\\ ") if is_in_a_line else bound[inside]) + path[len(inside) :]

    return [re.sub(r"(?<![^\s'\"=>])/[^\s'\";|&)]*", rewrite, word) for word in words]


def bubblewrap(call: Call) -> Steps:
    """Of this machine's files, a command in the sandbox can change only those that are bound for writing."""
    words, cwd, bound = call.args, call.cwd, {}
    while words and words[0].startswith("--"):
        option = words[0].removeprefix("--").removesuffix("-try")
        end = 1 + _BUBBLEWRAP_VALUES.get(option, 0)
        values, words = words[1:end], words[end:]
        if not words:
            return
        if option in ("bind", "dev-bind"):
            bound[values[1].rstrip("/")] = call.path(values[0]).rstrip("/")
        elif option in ("ro-bind", "tmpfs"):
            bound[values[-1].rstrip("/")] = _nowhere()
        elif option == "chdir":
            cwd = values[0]
    yield from _in_other_root(call, words, cwd, bound)


def chroot(call: Call) -> Steps:
    options = Options(call.args, "userspec= groups= u= g= G=", in_order=True)
    yield from _in_other_root(call, options.operands[1:] or ["sh"], "/", {"": call.path(options.first).rstrip("/")})


def _in_other_root(call: Call, argv: list[str], cwd: str, bound: dict[str, str]) -> Steps:
    cwd, home, *argv = _as_on_host([cwd, call.environment.get("HOME", "/"), *argv], bound)
    yield Run(argv, cwd=cwd, variables={"HOME": home})
    yield UnmodelledEffects()


def kubectl(call: Call) -> Steps:
    options = Options(call.args, _KUBECTL)
    verb, pod, *_ = [*options.operands, "", ""]
    if verb in ("exec", "run", "rsh"):
        yield Run(options.operands[options.before_dashes or 2 :], on=f"the pod {pod}", throwaway=verb == "run")
        yield UnmodelledEffects()
    elif verb == "delete" and _deletes_only_pods(options):
        yield UnmodelledEffects()
    else:
        yield from by_rows(call)


def _deletes_only_pods(options: Options) -> bool:
    """The kinds are the first operand, as in `pod,job NAME`, or else a part of each, as in `pod/NAME`."""
    names = options.operands[1:]
    if not names or options.any_of("all", "filename", "kustomize"):
        return False
    kinds = [name.partition("/")[0] for name in names] if "/" in names[0] else names[0].split(",")
    return all(kind.lower().removesuffix(".batch") in _REPLACEABLE_KINDS for kind in kinds)
