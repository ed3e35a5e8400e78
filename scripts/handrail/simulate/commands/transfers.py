"""Programs that copy, move and link."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase

from handrail.shell import UNKNOWN
from handrail.simulate.call import Call, Fail, Run, Steps, UnknownInput, UnmodelledEffects
from handrail.simulate.effects import Copy, Delete, Hazard, MakeFolder, MakeLink, Move, Overwrite
from handrail.simulate.listing import NOT_ENTERED, Lister, TooManyFilesError
from handrail.simulate.options import Options

PathTest = Callable[[str], bool]

_SHARED = "t|target-directory= T|no-target-directory S|suffix= b backup=? f|force i|interactive u|update=? "

# With any of these, it is not worked out which files rsync takes.
_RSYNC_FILTERS = ("include", "include-from", "exclude-from", "files-from", "filter", "F", "cvs-exclude", "max-size")
_RSYNC = (
    "n|dry-run a|r|archive|recursive L|k|copy-dirlinks|copy-links e|rsh= exclude= include= f|filter= exclude-from= "
    "include-from= files-from= C|cvs-exclude min-size|max-size= existing|compare-dest=? b|backup backup-dir= suffix= "
    "u|update ignore-existing|no-clobber list-only remove-source-files chmod= chown= bwlimit= link-dest= log-file= "
    "timeout= rsync-path= delete-excluded del|delete-before|delete-during|delete-delay|delete-after|delete"
)


def whole_parts(call: Call, path: str, is_excluded: PathTest) -> list[str]:
    """The largest parts of a tree in which nothing is excluded. Raises TooManyFilesError."""
    lister = Lister(call.disk)

    def parts(folder: str) -> list[str]:
        names = lister.names(folder)
        kinds = call.disk.children(call.disk.resolve(folder))
        found = []
        for name in names:
            if not is_excluded(inner := os.path.join(folder, name)):
                found += parts(inner) if kinds.get(name) == "folder" and name not in (".git", *NOT_ENTERED) else [inner]
        return [folder] if found == [os.path.join(folder, name) for name in names] else found

    if is_excluded(path):
        return []
    return parts(path) if call.disk.kind(path) == "folder" else [path]


def _pairs(call: Call, options: Options, follow: bool = True) -> list[tuple[str, str]]:
    """Each source with the exact path that it goes to."""
    names = [*options.operands, *options.all("target-directory")]
    if len(names) < 2:
        return []
    *sources, target = map(call.path, names)
    is_folder = call.disk.kind(target, follow) == "folder" and "no-target-directory" not in options
    names_folder = target.endswith("/") and call.disk.kind(sources[0]) != "folder"
    if is_folder or names_folder or len(names) > 2 or "target-directory" in options:
        return [(source, os.path.join(target, os.path.basename(source.rstrip("/")))) for source in sources]
    return [(sources[0], target)]


def _transfer(call: Call, options: Options, source: str, target: str, kind: type[Copy]) -> Steps:
    disk = call.disk
    if UNKNOWN in source + target:
        yield UnknownInput()
    elif (
        disk.kind(os.path.dirname(target.rstrip("/"))) != "folder"
        or disk.resolve(source) == disk.resolve(target)
        or (not disk.kind(source, follow=False) and disk.is_exact)
    ):
        yield Fail()
        return
    if disk.kind(target, follow=False):
        if options.any_of("no-clobber", "interactive") or ("update" in options and _is_newer(call, target, source)):
            return
        if options.any_of("b", "backup"):
            yield Move(target, target + options.get("suffix", "~"))
    yield Delete(source) if kind is Move and target == "/dev/null" else kind(source.rstrip("/") or "/", target)


def _is_newer(call: Call, path: str, other: str) -> bool:
    first, second = (call.disk.origin(name) for name in (path, other))
    return bool(first and second) and os.path.getmtime(first) >= os.path.getmtime(second)


def _merge(call: Call, source: str, target: str, is_skipped: PathTest) -> Iterator[tuple[str, str]]:
    """The pairs that copying one folder onto another comes to. It goes only as deep as both have folders."""
    lister = Lister(call.disk)
    pending = [(source, target)]
    while pending:
        source, target = pending.pop()
        if call.disk.kind(source) != "folder" or call.disk.kind(target) != "folder":
            yield source, target
            continue
        names = [name for name in lister.names(source) if not is_skipped(os.path.join(target, name))]
        pending += [(os.path.join(source, name), os.path.join(target, name)) for name in names]


def mv(call: Call) -> Steps:
    options = Options(call.args, _SHARED + "n|no-clobber")
    for source, target in _pairs(call, options):
        if call.disk.kind(target, follow=False) == "folder" and call.disk.names(target):
            yield Fail()
        else:
            yield from _transfer(call, options, source, target, Move)


def cp(call: Call) -> Steps:
    is_install = call.name == "install"
    extras = "m|mode= o|owner= g|group= d|directory" if is_install else "r|R|a|archive|recursive n|no-clobber"
    options = Options(call.args, _SHARED + extras)
    if not is_install and options.any_of("s", "symbolic-link"):
        yield from ln(call)
        return
    if "directory" in options:
        yield from (MakeFolder(call.path(name)) for name in options.operands)
        return
    if "attributes-only" in options:
        return
    if call.name == "cp" and sys.platform.startswith(("darwin", "freebsd")):
        # BSD's copies the content of `folder/`, where GNU's copies the folder.
        options.operands[:-1] = [name + "." if name.endswith("/") else name for name in options.operands[:-1]]
    follows_links = options.any_of("L", "H", "dereference")
    keeps_links = options.any_of("recursive", "P", "d", "no-dereference") and not follows_links
    for source, target in _pairs(call, options):
        if keeps_links and call.disk.kind(source, follow=False) == "link":
            yield from _copy_link(call, source, target)
        elif call.disk.kind(source) == "folder" and "recursive" not in options:
            yield Fail()
        else:
            try:
                for pair in _merge(call, source, target, lambda path: False):
                    yield from _transfer(call, options, *pair, Copy)
            except TooManyFilesError:
                yield Hazard("unknown-target", "copy over more files than can be checked")


def ditto(call: Call) -> Steps:
    """It merges folders, as `cp -RT` does. With `-c` or `-x` it deals with archives."""
    options = Options(call.args, "arch= bom=")
    *sources, target = options.operands or [""]
    for source in [] if options.any_of("c", "x") else sources:
        yield Run(["cp", "-RT" if call.kind(source) == "folder" else "-f", "--", source, target])


def scp(call: Call) -> Steps:
    *sources, target = Options(call.args, "c= F= i= J= l= o= P= S=").operands or [""]
    yield UnmodelledEffects()
    for source in [] if _is_remote(target) else filter(_is_remote, sources):
        name = os.path.basename(source.partition(":")[2])
        path = call.path(os.path.join(target, name) if call.kind(target) == "folder" else target)
        if call.disk.kind(path) == "file":
            yield Overwrite(path)


def _copy_link(call: Call, source: str, target: str) -> Steps:
    """The copy of a link holds nothing of what the link leads to."""
    if call.disk.kind(target, follow=False) != "folder":
        yield Delete(target)
        yield MakeLink(target, call.disk.resolve(source))


def ln(call: Call) -> Steps:
    options = Options(call.args, _SHARED + "s|symbolic-link|symbolic n|h|no-dereference")
    if len(options.operands) == 1 and "target-directory" not in options:
        options.operands.append(".")
    for name, (source, link) in zip(options.operands, _pairs(call, options, "no-dereference" not in options)):
        existing = call.disk.kind(link, follow=False)
        if existing == "folder" or (existing and "force" not in options):
            yield Fail()
            continue
        if existing:
            yield Move(link, link + "~") if options.any_of("b", "backup") else Delete(link)
        yield MakeLink(link, name) if "symbolic" in options else Copy(source, link)


def rsync(call: Call) -> Steps:
    options = Options(call.args, _RSYNC)
    if len(options.operands) < 2 or options.any_of("dry-run", "list-only"):
        return
    *sources, destination = options.operands
    if _is_remote(destination):
        if options.any_of("delete", "delete-excluded"):
            yield Hazard("remote-files", f"delete whatever {destination} has and the source lacks", "try --dry-run")
        return
    try:
        for name in sources:
            yield from _sync(call, options, name, destination)
    except TooManyFilesError:
        yield Hazard("unknown-target", "overwrite or delete more files than can be checked", "try --dry-run")


def _is_remote(name: str) -> bool:
    return name.partition("/")[0].find(":") > 1  # a single letter is a drive


def _sync(call: Call, options: Options, name: str, destination: str) -> Steps:
    source, target = call.path(name), call.path(destination)
    if not name.endswith(("/", "/.")) and (call.kind(name) != "file" or call.kind(destination) == "folder"):
        target = os.path.join(target, os.path.basename(name.rpartition(":")[2]))
    # An include or a filter may overrule an exclude.
    excludes = [] if options.any_of("include", "include-from", "filter") else options.all("exclude")

    def is_excluded(path: str) -> bool:
        names = os.path.relpath(path, call.path(destination)).split(os.sep)
        original = os.path.join(source, os.path.relpath(path, target))
        return any(
            _fits_rsync(names, glob) and (glob[-1] != "/" or "folder" in map(call.disk.kind, (original, path)))
            for glob in filter(None, excludes)
        )

    if options.any_of("delete", "delete-excluded") and "backup" not in options:
        if _is_remote(name) or UNKNOWN in source + target:
            yield Delete(target)
        elif call.kind(name) == "folder" or not call.disk.is_exact:
            surplus = _surplus(call, Lister(call.disk), source, target, is_excluded, "delete-excluded" in options)
            yield from map(Delete, surplus)
    if _is_remote(name):
        yield Overwrite(target)
        return
    if call.kind(name) == "folder" and not options.any_of("recursive", "d", "dirs", "files-from"):
        return  # "skipping directory"
    yield MakeFolder(call.path(destination) if call.kind(name) == "folder" else os.path.dirname(target))
    if call.kind(name, follow=False) == "link" and "copy-links" not in options:
        yield from _copy_link(call, source, target)
        return
    for pair in _merge(call, source, target, is_excluded):
        yield from _sync_part(call, options, *pair, is_excluded if excludes else None)


def _sync_part(call: Call, options: Options, source: str, target: str, is_excluded: PathTest | None) -> Steps:
    is_filtered = options.any_of(*_RSYNC_FILTERS, "compare-dest") or UNKNOWN in "".join(options.all("exclude"))
    is_in_doubt = is_filtered or (call.disk.kind(source) == "folder" and "recursive" not in options)
    source, target = (path.rstrip("/") or "/" for path in (source, target))
    parts = [source]
    if is_excluded and not is_in_doubt:
        try:
            parts = whole_parts(call, source, lambda path: is_excluded(target + path[len(source) :]))
        except TooManyFilesError:
            is_in_doubt = True
    if is_in_doubt:
        call.doubt([source])
    kind = Move if "remove-source-files" in options and not is_in_doubt else Copy
    for part in parts:
        copy = target + part[len(source) :]
        if part != source:
            yield MakeFolder(os.path.dirname(copy))
        yield from _transfer(call, options, part, copy, kind)


def _fits_rsync(names: list[str], glob: str) -> bool:
    """A pattern is matched against the end of a path, or with a leading slash against all of it."""
    wanted = glob.strip("/").split("/")
    if "**" in glob:
        return any(fnmatchcase("/" + "/".join(names), start + glob.rstrip("/")) for start in ("", "*/"))
    given = names if glob[0] == "/" else names[-len(wanted) :]
    return len(given) == len(wanted) and all(map(fnmatchcase, given, wanted))


def _surplus(
    call: Call, lister: Lister, source: str, target: str, is_excluded: PathTest, with_excluded: bool
) -> Iterator[str]:
    """What `target` holds and `source` lacks."""
    for name in lister.names(target):
        original, copy = os.path.join(source, name), os.path.join(target, name)
        if is_excluded(copy):
            yield from [copy] if with_excluded else []
        elif not call.disk.kind(original, follow=False):
            yield copy
        elif call.disk.kind(copy, follow=False) == "folder":
            yield from _surplus(call, lister, original, copy, is_excluded, with_excluded)
