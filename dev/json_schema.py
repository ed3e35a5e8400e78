"""The config's definition as a JSON Schema, from which editors offer completion."""

import json
from typing import Any, get_args, get_origin, get_type_hints

from handrail.config.keys import Section
from handrail.config.schema import Config


def render() -> str:
    head = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "handrail.yaml"}
    return json.dumps({**head, **_or_null(_section(Config))}, indent=2) + "\n"


def _section(section: type[Section]) -> dict[str, Any]:
    types = get_type_hints(section)
    properties = {}
    for name, key in section.declared().items():
        default = {} if key.default in ("", [], {}) else {"default": key.default}
        value = _or_null(_value(types[name], key.choices))
        if key.may_be_single:
            value = {"anyOf": [value, value["items"]]}
        properties[name] = {"description": key.doc, **value, **default}
    schema: dict[str, Any] = {"type": "object", "properties": properties, "additionalProperties": False}
    if section.ONE_OF:
        schema["allOf"] = [{"oneOf": _required(group)} for group in section.ONE_OF]
        for given, needed in section.NEEDS:
            schema["allOf"].append({"if": {"required": [given]}, "then": {"anyOf": _required(needed)}})
    return schema


def _required(names: tuple[str, ...]) -> list[dict[str, Any]]:
    return [{"required": [name]} for name in names]


def _value(kind: Any, choices: tuple[str, ...]) -> dict[str, Any]:
    if get_origin(kind) is list:
        return {"type": "array", "items": _value(get_args(kind)[0], choices)}
    if get_origin(kind) is dict:
        return {"type": "object", "additionalProperties": _or_null(_value(str, ()))}
    if issubclass(kind, Section):
        return _section(kind)
    if kind is bool:
        return {"type": "boolean"}
    if kind is float:
        return {"type": "number", "exclusiveMinimum": 0}
    # The validator takes any scalar as the text that was typed.
    return {"enum": list(choices)} if choices else {"type": ["string", "number", "boolean"]}


def _or_null(schema: dict[str, Any]) -> dict[str, Any]:
    """A key may be left without a value, as when the lines below it are commented out."""
    if "enum" in schema:
        return {"enum": [*schema["enum"], None]}
    types = schema["type"] if isinstance(schema["type"], list) else [schema["type"]]
    return {**schema, "type": [*types, "null"]}
