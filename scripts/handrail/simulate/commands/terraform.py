"""Terraform's saved plans. Its other commands have rows in the table of hazards."""

import os

from handrail.simulate.call import Call, Steps
from handrail.simulate.commands import by_rows
from handrail.simulate.effects import Hazard
from handrail.simulate.options import Options

MAX_PLAN = 20_000_000


def terraform(call: Call) -> Steps:
    """Applying a saved plan asks for no approval, and the command does not show what the plan is."""
    if "apply" in call.args:
        call.args = call.args + call.environment.get("TF_CLI_ARGS_apply", "").split()
    arguments = ["-" + word if word[:1] == "-" and word[1:2] != "-" else word for word in call.args]
    options = Options(arguments, "chdir= out= var= var-file= target= state= parallelism= lock-timeout=")
    folder = call.path(options.get("chdir", "."))
    if options.first == "plan" and "out" in options:
        path = call.disk.resolve(os.path.join(folder, options.get("out")))
        call.settings[f"terraform plan {path}"] = "destroy" if "destroy" in options else "apply"
    elif options.first == "apply" and options.operands[1:]:
        path = call.disk.resolve(os.path.join(folder, options.operands[1]))
        mode = call.settings.get(f"terraform plan {path}")
        if mode == "destroy" or (mode is None and _plan_destroys(call, path)):
            yield Hazard("infrastructure", "apply a saved plan that destroys resources", f"read `{call.name} show`")
    yield from by_rows(call)


def _plan_destroys(call: Call, path: str) -> bool:
    """A plan is a zip file that holds the message `Plan` of Terraform's planfile.proto. Else only its name can tell."""
    import zipfile
    import zlib

    resource_changes, change, action = 3, 9, 1
    deleting_actions = (5, 6, 7)  # delete, and replace in either order
    try:
        with zipfile.ZipFile(call.disk.entry(path).origin) as archive, archive.open("tfplan") as plan:
            messages = _protobuf_values(plan.read(MAX_PLAN), resource_changes)
        changes = [each for message in messages for each in _protobuf_values(message, change)]
        return any(value[0] in deleting_actions for each in changes for value in _protobuf_values(each, action))
    except (OSError, KeyError, IndexError, zlib.error, zipfile.BadZipFile):
        return "destroy" in os.path.basename(path).lower()


def _protobuf_values(message: bytes, wanted: int) -> list[bytes]:
    """The encoded values of one field of a message that holds only integers and length-delimited fields."""
    values, place = [], 0
    while place < len(message):
        tag, start = _varint(message, place)
        number, place = _varint(message, start)
        if tag & 7 == 2:  # the number is the length of what follows
            start, place = place, place + number
        if tag >> 3 == wanted:
            values.append(message[start:place])
    return values


def _varint(data: bytes, start: int) -> tuple[int, int]:
    """The number at `start`, and where it ends."""
    value = 0
    for count, byte in enumerate(data[start : start + 10]):
        value |= (byte & 0x7F) << (7 * count)
        if byte < 0x80:
            return value, start + count + 1
    raise IndexError(start)
