"""`sed` and `awk`. An edit in place loses nothing, unless it would leave the file empty."""

from __future__ import annotations

from handrail.guard.call import Print
from handrail.guard.effects import Copy, Edit, Overwrite
from handrail.guard.options import Options
from handrail.shell import UNKNOWN

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.guard.call import Call, Handler, Steps


def sed(call: Call) -> Steps:
    options = Options(call.args, "i|in-place=? e|expression= f|file= n|silent|quiet E|r|regexp-extended l=")
    operands = [operand for operand in options.operands if operand]  # BSD's `-i ''` leaves an empty one
    script = "\n".join(options.all("expression")) or ("" if "file" in options else "".join(operands[:1]))
    names = operands[not options.any_of("expression", "file") :]
    if "in-place" not in options:
        if not names and call.may_look():
            yield from _filter(call, options, script)
        return
    for path in map(call.path, names):
        if options.get("in-place"):
            yield Copy(path, path + options.get("in-place"))
        yield Overwrite(path) if script and _empties(call, options, script.strip(), path) else Edit(path)


def _empties(call: Call, options: Options, script: str, path: str) -> bool:
    if "quiet" in options:
        return not any(command.rstrip("gI} ").endswith(("p", "P", "=")) for command in script.split(";"))
    if script.replace(" ", "") in ("d", "1,$d"):
        return True
    if not (script.startswith("/") and script.endswith(("/d", "/!d"))):
        return False
    from handrail.guard.commands.search import expression

    pattern = expression(script[1 : script.rindex("/")], is_extended="regexp-extended" in options)
    rows = call.disk.text(path).splitlines()
    return pattern is not None and all(bool(pattern.search(row)) != script.endswith("!d") for row in rows)


def _filter(call: Call, options: Options, script: str) -> Steps:
    """One plain substitution, as is used to make a list of names."""
    from handrail.guard.commands.search import expression

    fields = script[2:].split(script[1]) if script[:1] == "s" and len(script) > 3 else []
    if len(fields) == 3 and fields[2] in ("", "g") and "\\" not in fields[1] and UNKNOWN not in call.stdin.text:
        pattern = expression(fields[0], is_extended="regexp-extended" in options)
        if pattern:
            new, count = fields[1].replace("&", r"\g<0>"), 0 if fields[2] else 1
            text = "".join(pattern.sub(new, row, count) + "\n" for row in call.stdin.text.splitlines())
            yield Print(text, dict.fromkeys(call.stdin.sources, False))


def awk(call: Call) -> Steps:
    options = Options(call.args, "i|include= F= v= f=")
    program, *names = options.operands or [""]
    if options.get("include") == "inplace":
        yield from (Edit(call.path(name)) for name in names)
    field = "".join(program.split()).removeprefix("{print$").removesuffix("}")
    if not names and field in ("1", "2", "3", "NF") and UNKNOWN not in call.stdin.text:
        rows = (row.split(options.get("F") or None) for row in call.stdin.text.splitlines())
        picked = (row[-1:] if field == "NF" else row[int(field) - 1 :][:1] for row in rows)
        yield Print("".join(f"{''.join(words)}\n" for words in picked), dict.fromkeys(call.stdin.sources, False))


COMMANDS: dict[str, Handler] = {"sed": sed, "gsed": sed, "awk": awk, "gawk": awk}
