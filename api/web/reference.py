"""The OpenAPI schema, laid out for the page at /docs. Swagger UI would need a CDN and a looser policy."""

import json
from dataclasses import dataclass
from typing import Any

from markdown_it import MarkdownIt
from markupsafe import Markup

Schema = dict[str, Any]

BOUNDS = {"minimum": "at least {:,.0f}", "maximum": "at most {:,.0f}", "maxLength": "up to {:,} characters"}


@dataclass
class Member:
    """A parameter of a route, or a field of a type."""

    name: str
    type: Markup
    about: Markup
    terms: str


def outline(api: Schema) -> dict[str, object]:
    groups: dict[str, list[Schema]] = {}
    for path, methods in api["paths"].items():
        for method, route in methods.items():
            groups.setdefault(route["tags"][0], []).append(_route(method, path, route))
    types = {
        name: [_member(key, field) for key, field in schema.get("properties", {}).items()]
        for name, schema in api["components"]["schemas"].items()
    }
    return {"version": api["info"]["version"], "groups": groups, "types": types}


def _route(method: str, path: str, route: Schema) -> Schema:
    return {
        "id": route["operationId"],
        "method": method.upper(),
        "path": path,
        "about": _prose(route.get("description", "")),
        "parameters": [_member(p["name"], p["schema"], p["required"]) for p in route.get("parameters", [])],
        "body": _content(route.get("requestBody", {})),
        "replies": [
            (code, _content(reply), reply["description"]) for code, reply in sorted(route["responses"].items())
        ],
    }


def _member(name: str, schema: Schema, required: bool = False) -> Member:
    terms = ["required"] if required else []
    if schema.get("default") not in (None, [], ""):
        terms.append(f"default {json.dumps(schema['default'])}")
    terms += [wording.format(schema[bound]) for bound, wording in BOUNDS.items() if bound in schema]
    return Member(name, _type(schema), _prose(schema.get("description", "")), ", ".join(terms))


def _content(message: Schema) -> Markup:
    return Markup().join(_type(content["schema"]) for content in message.get("content", {}).values())


def _type(schema: Schema) -> Markup:
    if "$ref" in schema:
        return Markup('<a href="#{0}">{0}</a>').format(schema["$ref"].rpartition("/")[2])
    if "anyOf" in schema:
        return Markup(" or ").join(map(_type, schema["anyOf"]))
    if "enum" in schema:
        return Markup(" | ").join(map(json.dumps, schema["enum"]))
    if "items" in schema:
        return "list of " + _type(schema["items"])
    if isinstance(schema.get("additionalProperties"), dict):
        return "map to " + _type(schema["additionalProperties"])
    return Markup.escape(schema.get("type", ""))


def _prose(markdown: str) -> Markup:
    return Markup(MarkdownIt("js-default").renderInline(markdown))
