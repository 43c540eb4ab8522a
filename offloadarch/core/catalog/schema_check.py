"""Checks a value against the part of JSON Schema that schema.json uses. A build can't import a library for it."""

import json
import re
from collections.abc import Iterator
from typing import Any

from offloadarch.support.wording import suggestion

MAX_ITEMS = 1000

_TYPES = {"array": list, "object": dict, "string": str, "integer": int, "boolean": bool, "null": type(None)}
_Rule = dict[str, Any]


def violations(value: object, rule: _Rule, schema: _Rule, place: str) -> Iterator[str]:
    """Yield a phrase for each way in which a value breaks a rule of the schema. `place` names the value in them."""
    if "$ref" in rule:
        rule = schema["$defs"][rule["$ref"].rpartition("/")[2]]
    kinds = [rule["type"]] if isinstance(rule.get("type"), str) else rule.get("type", [])
    if kinds and type(value) not in map(_TYPES.get, kinds):
        yield f"{place} must be of the type {' or '.join(kinds)}"
    elif "enum" in rule and not _is_one_of(value, rule["enum"]):
        yield f"{place} must be one of {json.dumps(rule['enum'])}"
    elif isinstance(value, str) and "pattern" in rule and not re.fullmatch(rule["pattern"], value):
        yield f"{place}, {json.dumps(value[:40])}, must match {rule['pattern']}"
    elif isinstance(value, list):
        yield from _in_array(value, rule, schema, place)
    elif isinstance(value, dict):
        yield from _in_object(value, rule, schema, place)


def _is_one_of(value: object, choices: list[object]) -> bool:
    # To Python, True equals 1. To JSON, it does not.
    return any(type(value) is type(choice) and value == choice for choice in choices)


def _in_array(items: list[object], rule: _Rule, schema: _Rule, place: str) -> Iterator[str]:
    fewest, most = rule.get("minItems", 0), rule.get("maxItems", MAX_ITEMS)
    if not fewest <= len(items) <= most:
        yield f"{place} must have {fewest} to {most} items"
    for item in items:
        yield from violations(item, rule.get("items", {}), schema, place)


def _in_object(members: dict[str, object], rule: _Rule, schema: _Rule, place: str) -> Iterator[str]:
    yield from (f"{place} lacks {key}" for key in rule.get("required", ()) if key not in members)
    known = rule.get("properties", {})
    for key, value in members.items():
        own_rule = known.get(key, rule.get("additionalProperties", {}))
        if own_rule is False:
            yield f"{json.dumps(key[:40])} is not a key. {suggestion(key, known)}".rstrip(" .?")
        else:
            yield from violations(value, own_rule, schema, key)
