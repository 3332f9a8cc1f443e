"""A JSON Schema of sweep files, for completion and checking in editors."""

from typing import Any

from raycl.methods.loading.registry import methods
from raycl.plan.schema import SweepFile


def json_schema() -> dict[str, Any]:
    schema = SweepFile.model_json_schema()
    definitions = schema["$defs"]
    schema["required"].remove("name")

    entry = definitions["MethodEntry"]
    entry["properties"]["name"]["examples"] = sorted(methods())  # not an enum: plugins add more
    entry["properties"]["search"] = {"anyOf": [entry["properties"]["search"], {"const": "default"}]}
    entry["allOf"] = [
        {
            "if": {"properties": {"name": {"const": name}}, "required": ["name"]},
            "then": {"properties": {"params": method.Settings.model_json_schema()}},
        }
        for name, method in sorted(methods().items())
    ]
    for name in ("mean", "std"):
        definitions["Preprocess"]["properties"][name]["anyOf"].append({"type": "number"})
    dataset = definitions["DatasetSpec"]["properties"]
    dataset["online"]["anyOf"].append({"type": "boolean"})
    for name in ("order", "subset"):  # a class may be given by its number
        dataset[name]["anyOf"].append({"type": "array", "items": {"type": ["string", "integer"]}})
    short_forms = {"MethodEntry": "string", "BackboneSpec": "string", "Range": "array", "Figures": "number"}
    for name, short in short_forms.items():
        definitions[name] = {"anyOf": [definitions[name], {"type": short}]}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **_with_short_forms(schema)}


def _with_short_forms(node: Any) -> Any:
    """The schema, changed so that a single item is allowed wherever a list is."""
    if isinstance(node, list):
        return [_with_short_forms(item) for item in node]
    if not isinstance(node, dict):
        return node
    node = {key: _with_short_forms(value) for key, value in node.items()}
    if node.get("type") == "array" and "items" in node:
        return {"description": node.get("description", ""), "anyOf": [node, node["items"]]}
    return node
