"""FHIR resources, from JSON or XML, as the dictionaries that their JSON form gives."""

import codecs
from typing import Any
from xml.etree.ElementTree import Element, ParseError

import orjson
from defusedxml.ElementTree import fromstring

NAMESPACE = "{http://hl7.org/fhir}"
MAX_DEPTH = 60  # of nested elements

Json = dict[str, Any]

# XML does not show which elements are lists. These are, in the resources that are read here.
_LISTS = {
    *("coding", "parameter", "extension", "modifierExtension", "contained"),
    *("profile", "security", "tag", "entry", "link"),
    *("category", "bodySite", "stage", "assessment", "evidence", "detail", "note"),
    *("concept", "designation", "property", "group", "element", "dependsOn", "product"),
    *("given", "prefix", "suffix", "telecom", "address", "line"),
}


def parse_xml(data: bytes) -> Element:
    """Raises ValueError for broken XML, and for entities, which could expand without bound."""
    try:
        return fromstring(data)
    except (ParseError, LookupError) as error:
        raise ValueError(str(error)) from None


def parse_resource(data: bytes) -> Json:
    """Raises ValueError if the bytes are not a resource."""
    data = data.removeprefix(codecs.BOM_UTF8).lstrip()
    resource = from_xml(parse_xml(data)) if data.startswith(b"<") else orjson.loads(data)
    if not text_at(resource, "resourceType"):
        raise ValueError("no resourceType")
    return resource


def from_xml(root: Element, depth: int = 0) -> Json:
    """The resource, without its narrative or the extensions of its primitive values."""
    if not root.tag.startswith(NAMESPACE):
        raise ValueError("not in FHIR's namespace")
    return {"resourceType": root.tag.removeprefix(NAMESPACE), **_fields(root, depth)}


def _fields(element: Element, depth: int) -> Json:
    if depth > MAX_DEPTH:
        raise ValueError("nested too deeply")
    parent = element.tag.removeprefix(NAMESPACE)
    fields: Json = dict(element.attrib) if depth else {}
    for child in element:
        name = child.tag.removeprefix(NAMESPACE)
        if name == child.tag or (name == "text" and parent[:1].isupper()):
            continue  # of another namespace, or the narrative
        value: Any
        if name in ("resource", "contained") and len(child):
            value = from_xml(child[0], depth + 1)
        elif "value" in child.attrib:
            value = _primitive(child.attrib["value"], name, parent)
        else:
            value = _fields(child, depth + 1)
            if name == "text":
                continue  # extensions that stand in for a missing value
        in_resource = parent[:1].isupper() and name in ("identifier", "name") and isinstance(value, dict)
        if name in _LISTS or in_resource or (parent, name) in (("evidence", "code"), ("element", "target")):
            fields.setdefault(name, []).append(value)
        else:
            fields[name] = value
    return fields


def _primitive(value: str, name: str, parent: str) -> Any:
    in_quantity = name == "value" and parent.endswith(("Age", "Quantity", "Duration", "low", "high"))
    if in_quantity or name.endswith(("Boolean", "Integer", "Decimal")) or name in ("userSelected", "active"):
        return orjson.loads(value)
    return value


def objects_at(node: Any, name: str) -> list[Json]:
    """The objects in a field, whether a sender wrote a list, one object or something else."""
    value = node.get(name) if isinstance(node, dict) else None
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict)]


def text_at(node: Any, *path: str) -> str:
    """The string at a path of fields, or an empty one."""
    for name in path:
        node = node.get(name) if isinstance(node, dict) else None
    return node if isinstance(node, str) else ""
