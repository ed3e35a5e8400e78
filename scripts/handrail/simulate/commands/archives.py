"""Programs that pack and unpack files. An archive keeps what is put in it, and unpacking one overwrites."""

import os
from fnmatch import fnmatchcase

from handrail.core import files
from handrail.shell import UNKNOWN
from handrail.shell.state import Stream
from handrail.simulate.call import Call, Print, Steps, UnknownInput, UnmodelledEffects
from handrail.simulate.commands.transfers import whole_parts
from handrail.simulate.effects import Delete, Overwrite, Recode, writing
from handrail.simulate.listing import TooManyFilesError
from handrail.simulate.options import Options

MAX_ARCHIVE = 20_000_000
MAX_MEMBERS = 5_000
_SUFFIXES = {"gzip": ".gz", "bzip2": ".bz2", "xz": ".xz", "zstd": ".zst"}
_EXPANDERS = {"gunzip": "gzip", "bunzip2": "bzip2", "unxz": "xz", "unzstd": "zstd"}
# An archive that the command itself makes is unknown text, followed by this and the names of its files.
LISTING = f"{UNKNOWN}members:"
_TAR = (
    "c|create r|u|update|append x|get|extract f|file= C|directory= exclude= k|keep-old-files|skip-old-files "
    "O|to-stdout remove-files strip-components= h|dereference I|use-compress-program= X|exclude-from= "
    "T|files-from= include= N|after-date|newer-mtime|newer= g|listed-incremental= owner= group= mode= "
    "mtime= transform= format= warning="
)
# With any of these, it is not worked out which files are packed.
_TAR_FILTERS = """
    exclude-from exclude-vcs-ignores exclude-ignore exclude-ignore-recursive exclude-backups exclude-tag exclude-tag-all
    exclude-tag-under include newer listed-incremental ignore-case
""".split()
_ZIP = (
    "r|recurse-paths m|move y|symlinks P|password= b= n= Z= s= O|out= t|tt|from-date|before-date= d|delete f|freshen "
    "R|recurse-patterns"
)


def tar(call: Call) -> Steps:
    first, *rest = call.args or [""]
    if not first.startswith("-"):  # in the old style, `f` takes the next argument wherever it stands
        first = "-" + "".join(sorted(first, key=lambda letter: letter == "f"))
    options = Options([first, *rest], _TAR)
    folder = call.path(options.get("directory", "."))
    archive = options.get("file", "-")
    if options.any_of("create", "append"):
        packed = _packed_by_tar(call, options, folder)
        yield from _store(call, archive, packed, append="append" in options, removes="remove-files" in options)
    elif "extract" in options and not options.any_of("skip-old-files", "to-stdout"):
        skipped = options.get("strip-components", "0")
        yield from _unpack(call, archive, folder, options.operands, int(skipped[:3]) if skipped.isdecimal() else 0)


def _packed_by_tar(call: Call, options: Options, folder: str) -> dict[str, bool]:
    names = options.operands
    if "files-from" in options:
        names = names + call.read_all(options.all("files-from")).text.replace("\r", "").splitlines()
    patterns = options.all("exclude") + ([".git", ".git[aim]*", ".svn", ".hg"] if "exclude-vcs" in options else [])
    excludes = [start + pattern for pattern in patterns for start in ("", "*/")]
    is_recursive, follows_links = "no-recursion" not in options, "dereference" in options
    paths = _taken(call, folder, names, is_recursive=is_recursive, follows_links=follows_links)
    is_in_doubt = options.any_of(*_TAR_FILTERS) or len(options.all("directory")) > 1
    return _packed(call, folder, paths, excludes, is_in_doubt=is_in_doubt)


def zip_(call: Call) -> Steps:
    others, excludes = _without_list(call.args, "-x", "--exclude")
    others, includes = _without_list(others, "-i", "--include")
    options = Options(others, _ZIP)
    archive, *names = options.operands or ["-"]
    if "@" in options:
        names += call.stdin.text.splitlines()
    is_filtered = options.any_of("before-date", "delete", "freshen", "recurse-patterns") or bool(includes)
    is_in_doubt = is_filtered or any(pattern.startswith("@") for pattern in excludes)
    is_recursive, follows_links = "recurse-paths" in options, "symlinks" not in options
    paths = _taken(call, call.cwd, names, is_recursive=is_recursive, follows_links=follows_links)
    packed = _packed(call, call.cwd, paths, [glob.removeprefix("./") for glob in excludes], is_in_doubt=is_in_doubt)
    yield from _store(call, _with_extension(archive, ".zip"), packed, append=True, removes="move" in options)


def _without_list(arguments: list[str], short: str, long: str) -> tuple[list[str], list[str]]:
    """Parts zip's other arguments from the patterns of one option, which run up to the next option."""
    others: list[str] = []
    patterns: list[str] = []
    is_in_list = False
    for word in arguments:
        if word.startswith((short, long)):
            attached = word.removeprefix(long).removeprefix(short).removeprefix("=")
            patterns += [attached] if attached else []
            is_in_list = not attached
        else:
            is_in_list = is_in_list and not word.startswith("-")
            (patterns if is_in_list else others).append(word)
    return others, patterns


def seven_zip(call: Call) -> Steps:
    """Each switch is one word. Those that start with `-x` or `-i` are filters, which are not evaluated."""
    switches = [word for word in call.args if word.startswith("-")]
    verb, archive, *names = [word for word in call.args if word not in switches] + ["", ""]
    if verb not in ("a", "u"):
        yield UnmodelledEffects()
        return
    is_filtered = any(switch.startswith(("-x", "-i", "-r-", "-snl")) for switch in switches)
    paths = _taken(call, call.cwd, list(filter(None, names)) or ["."], is_recursive=True, follows_links=False)
    packed = dict.fromkeys(paths, not is_filtered)
    yield from _store(call, _with_extension(archive, ".7z"), packed, append=True, removes="-sdel" in switches)


def _store(call: Call, archive: str, packed: dict[str, bool], *, append: bool, removes: bool) -> Steps:
    if archive == "-":
        yield Print(UNKNOWN, packed)
    else:
        yield from writing(call.path(archive), Stream(UNKNOWN, packed), append=append)
    if removes:
        yield from (Delete(path) for path, is_whole in packed.items() if is_whole)


def _with_extension(archive: str, extension: str) -> str:
    return archive if archive == "-" or "." in os.path.basename(archive) else archive + extension


def _taken(call: Call, folder: str, names: list[str], *, is_recursive: bool, follows_links: bool) -> list[str]:
    """Of the named paths, those whose content is read."""
    passed_over = ("link",) if is_recursive else ("link", "folder")
    paths = (os.path.join(folder, name) for name in names)
    return [path for path in paths if call.disk.kind(path, follows_links) not in passed_over]


def _packed(call: Call, folder: str, paths: list[str], excludes: list[str], *, is_in_doubt: bool) -> dict[str, bool]:
    """The paths that go into an archive, and whether all that is at each surely does."""
    if is_in_doubt or UNKNOWN in "".join(excludes):
        return dict.fromkeys(paths, False)

    def is_excluded(path: str) -> bool:
        relative = os.path.relpath(path, folder).replace(os.sep, "/")
        return any(fnmatchcase(name, glob) for name in (relative, f"./{relative}", path) for glob in excludes)

    packed = {}
    for path in paths:
        try:
            packed.update(dict.fromkeys(whole_parts(call, path, is_excluded) if excludes else [path], True))
        except TooManyFilesError:
            packed[path] = False
    return packed


def unzip(call: Call) -> Steps:
    options = Options(call.args, "d= P=")
    call.disk.mark_inexact()
    if "o" in options and options.operands:
        yield from _unpack(call, options.operands[0], call.path(options.get("d", ".")), options.operands[1:])


def _unpack(call: Call, archive: str, folder: str, wanted: list[str], skipped_folders: int = 0) -> Steps:
    call.disk.mark_inexact()
    entry = call.disk.entry(call.disk.resolve(call.path(archive)))
    text = call.stdin.text if archive == "-" else entry.text
    piped = [call.disk.origin(path) for path in call.stdin.sources if archive == "-"]
    origin = "".join(piped[:1]) or entry.origin
    if text.startswith(LISTING):
        names = text.removeprefix(LISTING).splitlines()
    elif os.path.isfile(origin) and call.disk.names(folder) and os.path.getsize(origin) <= MAX_ARCHIVE:
        names = list(files.members(origin, MAX_MEMBERS))
    else:
        return
    for name in names:
        is_wanted = not wanted or any(f"{name}/".startswith(f"{other.rstrip('/')}/") for other in wanted)
        path = os.path.join(folder, *name.split("/")[skipped_folders:])
        if UNKNOWN in name:
            yield UnknownInput()
        elif is_wanted and call.disk.kind(path) == "file":
            yield Overwrite(path)


def compress(call: Call) -> Steps:
    options = Options(call.args, "c|stdout d|decompress k|keep f|force t|test l|list o= rm")
    program = _EXPANDERS.get(call.name, call.name)
    keeps = "rm" not in options if program == "zstd" else "keep" in options
    paths = [call.path(name) for name in options.operands if call.kind(name) != "folder"]
    if "stdout" in options or not options.operands:
        yield Print(UNKNOWN, dict.fromkeys(paths, True) if options.operands else call.stdin.sources)
    elif not options.any_of("test", "list"):
        expands = "decompress" in options or program != call.name
        for path in paths:
            result = path.removesuffix(_SUFFIXES[program]) if expands else path + _SUFFIXES[program]
            result = call.path(options.get("o", result))
            if result != path and ("force" in options or not call.disk.kind(result)):
                yield from writing(result, Stream(UNKNOWN, {path: True})) if keeps else [Recode(path, result)]
