"""Sends the log to a collector as OpenTelemetry logs, in OTLP's JSON encoding, remembering how far it got."""

import hashlib
import os
import socket
from collections.abc import Iterator
from typing import Any

from handrail import __version__
from handrail.cli.audit import reading, wording
from handrail.cli.audit.collector import Collector, RejectedError, pairs
from handrail.cli.audit.reader import LogReader, Position
from handrail.core import audit_store, files
from handrail.core.events import Json
from handrail.core.hidden_values import HiddenValues
from handrail.core.paths import file_name_for
from handrail.core.text import printable

BATCH_BYTES = 250_000  # of the log; a request is about four times that
BOOKMARK_VERSION = 1

_SEVERITIES = {"INFO": 9, "WARN": 13, "ERROR": 17}
_LONGEST_BODY = 1000


class Export:
    """Each collector has its own bookmark. It moves only once the collector has answered, so nothing is lost."""

    def __init__(self, project: str, collector: Collector) -> None:
        self.sent = 0
        self.rejected = 0
        self.objection = ""
        self._project = project
        self._collector = collector
        self._bookmark = os.path.join(audit_store.folder(project), "exports", file_name_for(collector.name) + ".json")
        self._secrets = HiddenValues(project)
        self._resource = _resource(project)

    def send(self, *, from_start: bool) -> None:
        with files.Lock(self._bookmark + ".lock"):  # or a second export would send the same records. Hooks never wait
            saved = {} if from_start else files.read_json(self._bookmark)
            position = Position(saved["file"], saved["offset"]) if saved.get("v") == BOOKMARK_VERSION else None
            with reading.progress(reader := LogReader(self._project, position), "Sending"):
                for batch in self._batches(reader):
                    self._deliver(batch)
                    files.write_json(self._bookmark, {"v": BOOKMARK_VERSION, **reader.position._asdict()})

    def _deliver(self, batch: list[Json]) -> None:
        """If the collector rejects it for good, halving the batch finds the records at fault among the others."""
        try:
            rejected, objection = self._collector.send(request(batch, self._resource))
        except RejectedError as error:
            if len(batch) > 1:
                self._deliver(batch[: len(batch) // 2])
                self._deliver(batch[len(batch) // 2 :])
                return
            # If it refuses even no records, the fault is not this record's, and the error ends the export.
            self._collector.send(request([], self._resource))
            rejected, objection = 1, str(error)
        self.sent += len(batch) - rejected
        self.rejected += rejected
        self.objection = objection or self.objection

    def _batches(self, reader: LogReader) -> Iterator[list[Json]]:
        batch: list[Json] = []
        start = reader.position
        size = 0
        for record in reader:
            end = reader.position
            batch.append(log_record(self._secrets.removed_from(record), self._project, end))
            size += end.offset - (start.offset if start.file == end.file else 0)
            start = end
            if size >= BATCH_BYTES:
                yield batch
                batch, size = [], 0
        if batch:
            yield batch


def _resource(project: str) -> dict[str, str]:
    resource = {"service.name": "handrail", "host.name": socket.gethostname(), "handrail.project": project}
    resource.update(pairs(os.environ.get("OTEL_RESOURCE_ATTRIBUTES", ""), "OTEL_RESOURCE_ATTRIBUTES"))
    return {**resource, "service.name": os.environ.get("OTEL_SERVICE_NAME") or resource["service.name"]}


def request(log_records: list[Json], resource: dict[str, str]) -> Json:
    scope = {"scope": {"name": "handrail", "version": __version__}, "logRecords": log_records}
    return {"resourceLogs": [{"resource": {"attributes": _attributes(resource)}, "scopeLogs": [scope]}]}


def log_record(record: Json, project: str, end: Position) -> Json:
    """`end` is where the record ends in the log. It makes an id by which a collector can drop a repeat."""
    fields = {name: value for name, value in record.items() if name not in ("time", "session")}
    attributes = {
        "log.record.uid": hashlib.sha256(ascii((project, *end)).encode()).hexdigest()[:32],
        "session.id": record.get("session", ""),
        **dict(_flattened("handrail", fields)),
    }
    state = record.get("outcome") or ("started" if record["type"] == "call_start" else "")
    heading = f"{wording.title(record)} {state}".strip()
    subject = wording.subject(record, project) or record.get("error", "")
    severity = _severity(record)
    return {
        "timeUnixNano": str(round(wording.moment(record).timestamp() * 1000) * 1_000_000),
        "severityNumber": _SEVERITIES[severity],
        "severityText": severity,
        "eventName": f"handrail.{record['type']}",
        "body": _value(printable(f"{heading}: {subject}", _LONGEST_BODY)),
        "attributes": _attributes(attributes),
    }


def _severity(record: Json) -> str:
    if record.get("outcome") == "failed":
        return "ERROR"
    is_refusal = record.get("outcome") == "stopped" or record.get("activity", {}).get("action") in ("asked", "denied")
    return "WARN" if is_refusal else "INFO"


def _flattened(prefix: str, fields: Json, depth: int = 1) -> Iterator[tuple[str, Any]]:
    """Dotted names, which every backend can index. Deeper keys are the tool's own, and could be without number."""
    for name, value in fields.items():
        if isinstance(value, dict) and depth:
            yield from _flattened(f"{prefix}.{name}", value, depth - 1)
        elif value is not None:
            yield f"{prefix}.{name}", value


def _attributes(fields: Json) -> list[Json]:
    return [{"key": name, "value": _value(value)} for name, value in fields.items()]


def _value(value: Any) -> Json:
    if isinstance(value, bool):
        return {"boolValue": value}
    if isinstance(value, int) and abs(value) < 2**63:
        return {"intValue": str(value)}
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return {"arrayValue": {"values": [_value(item) for item in value]}}
    return {"stringValue": wording.as_text(value)}
