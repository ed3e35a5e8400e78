"""Programs that delete, empty or create files."""

import os

from handrail.shell import UNKNOWN
from handrail.shell.state import Stream
from handrail.simulate.call import Call, Fail, Print, Steps
from handrail.simulate.effects import Delete, Forceful, MakeFolder, Modify, Wipe, writing
from handrail.simulate.options import Options


def rm(call: Call) -> Steps:
    options = Options(call.args, "r|R|recursive f|force help version")
    if options.any_of("help", "version"):
        return
    is_recursive = "recursive" in options or UNKNOWN in options
    if is_recursive and options.operands and "force" in options:
        yield Forceful("run a recursive forced delete")
    for name in filter(None, options.operands):
        if is_recursive or call.kind(name, follow=False) != "folder":
            yield Delete(call.path(name))
        else:
            yield Fail()


def rmdir(call: Call) -> Steps:
    for name in Options(call.args).operands:
        if call.kind(name, follow=False) == "folder" and not call.disk.names(call.path(name)):
            yield Delete(call.path(name))


def shred(call: Call) -> Steps:
    options = Options(call.args, "n|iterations= s|size= u|remove=? random-source=")
    for name in options.operands:
        yield Wipe(call.path(name))
        if "remove" in options:
            yield Delete(call.path(name))


def truncate(call: Call) -> Steps:
    options = Options(call.args, "s|size= r|reference=")
    only_grows = options.get("size").startswith(("+", ">", "%"))
    for name in options.operands:
        yield Modify(call.path(name)) if only_grows else Wipe(call.path(name))


def tee(call: Call) -> Steps:
    options = Options(call.args, "a|append")
    for name in options.operands:
        yield from writing(call.path(name), call.stdin, append="append" in options)
    yield Print(call.stdin.text, call.stdin.sources)


def fallocate(call: Call) -> Steps:
    options = Options(call.args, "p|punch-hole z|zero-range c|collapse-range o|offset= l|length=")
    is_erasing = options.any_of("punch-hole", "zero-range", "collapse-range")
    for path in map(call.path, options.operands):
        yield Wipe(path) if is_erasing else Modify(path)


def dd(call: Call) -> Steps:
    settings = dict(argument.partition("=")[::2] for argument in call.args)
    if "of" in settings:
        path = call.path(settings["of"])
        if not ("append" in settings.get("oflag", "") and "notrunc" in settings.get("conv", "")):
            yield Wipe(path)
        is_whole = settings.keys().isdisjoint(("count", "skip"))
        yield Modify(path, Stream(UNKNOWN, {call.path(settings.get("if", "")): is_whole}))


def mkdir(call: Call) -> Steps:
    for name in Options(call.args, "m|mode=").operands:
        yield MakeFolder(call.path(name))


def touch(call: Call) -> Steps:
    for name in Options(call.args, "d|date= r|reference= t=").operands:
        yield Modify(call.path(name), Stream())


def mktemp(call: Call) -> Steps:
    options = Options(call.args, "d|directory p= tmpdir=? suffix=")
    template = options.first
    folder = options.get("p") or options.get("tmpdir") or call.environment.get("TMPDIR", "/tmp")
    is_as_given = template and not options.any_of("t", "p", "tmpdir")
    name = f"{template or 'tmp.'}{os.urandom(4).hex()}".replace(UNKNOWN, "")
    path = call.path(name if is_as_given and template[0] != UNKNOWN else os.path.join(folder, name.lstrip("/")))
    yield MakeFolder(path) if "directory" in options else Modify(path, Stream())
    yield Print(path + "\n")
