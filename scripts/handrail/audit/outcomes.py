"""Looks up how particular calls ended."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable

from handrail import files
from handrail.audit import store


def outcomes(project: str, call_ids: Iterable[str]) -> dict[str, str]:
    """`ok`, `failed` or `stopped` for each of these calls. One whose end the log does not know is left out."""
    wanted = set(filter(None, call_ids))
    found: dict[str, str] = {}
    folder = store.folder(project)
    for name in reversed(store.log_files(folder)):
        if not (missing := wanted - found.keys()):
            break
        ids = b"|".join(re.escape(json.dumps(call).encode()) for call in missing)
        try:
            data = files.read(os.path.join(folder, name))
        except FileNotFoundError:
            continue  # it has just expired
        for match in re.finditer(rb'"call":(?:' + ids + rb").*", data):
            try:
                record = json.loads(data[data.rfind(b"\n", 0, match.start()) + 1 : match.end()])
            except ValueError:
                continue
            is_denied = "tool" in record and record.get("activity", {}).get("action") == "denied"
            if record.get("call") in missing and (outcome := "stopped" if is_denied else record.get("outcome")):
                found[record["call"]] = outcome
    return found
