"""Programs that change the machine's own set-up: modes, owners, scheduled jobs, and handrail itself."""

import os

from handrail.shell import UNKNOWN
from handrail.simulate import zones
from handrail.simulate.call import Call, Print, Steps, UnknownInput
from handrail.simulate.commands import by_rows
from handrail.simulate.effects import Hazard
from handrail.simulate.options import Options


def permissions(call: Call) -> Steps:
    options = Options(call.args, "R|recursive")
    if "recursive" not in options:
        return
    home = call.disk.resolve(call.environment.get("HOME", UNKNOWN))
    for name in options.operands:
        if UNKNOWN in name:
            yield UnknownInput()
        # Were an unknown variable empty, `$DIR/` would be the root.
        path = call.disk.resolve(call.path(name.replace(UNKNOWN, "") if name[:2] == UNKNOWN + "/" else name))
        if zones.is_vast(path, home):
            what = "mode" if call.name == "chmod" else "owner"
            yield Hazard("catastrophe", f"change the {what} of everything in {path}", "name a folder inside it")


def crontab(call: Call) -> Steps:
    options = Options(call.args, "u=")
    safer = "keep the present ones: (crontab -l; echo ...) | crontab -"
    if "l" in options:
        yield Print()
    elif "r" in options:
        yield Hazard("scheduled-jobs", "delete all of a user's cron jobs", "edit the output of crontab -l")
    elif not options.any_of("e", "T", "V", "n", "h", "help"):
        name = options.first or "-"
        table = call.stdin.text if name == "-" else call.disk.text(call.path(name))
        # A table that is wholly known cannot hold what `crontab -l` printed.
        if UNKNOWN not in table or name == os.devnull:
            yield Hazard("scheduled-jobs", "replace all of a user's cron jobs", safer)


def handrail(call: Call) -> Steps:
    if {"-h", "--help", "--dry-run"} & set(call.args):
        return
    if call.args[:1] == ["trust"]:
        yield Hazard("self-protection", "change whether this project's handrail config is trusted")
    elif call.args[:1] == ["copy"] and "--remove" in call.args:
        yield Hazard("self-protection", "remove handrail's hooks")


def agent(call: Call) -> Steps:
    words = {word.partition("@")[0] for word in call.args}
    removes = words & {"plugin", "plugins"} and words & {"disable", "uninstall", "remove", "rm"}
    if removes and words & {"handrail", "--all", "-a"}:
        yield Hazard("self-protection", "switch off the handrail plugin")
    yield from by_rows(call)  # AWS has a `copilot` too
