"""Sections written as mappings. Their settings are top-level keys that may stand beside the title and notes."""

from collections.abc import Mapping
from typing import Any

from reportgen.errors import InputError
from reportgen.spec.places import Places

SECTION_SETTINGS = {
    "slices": ("discover", "null_within"),
    "calibration": ("gate",),
    "confusion": ("tiers",),
    "noise_floor": ("resamples",),
    "recommendation": ("decision",),
}
_HOMES = {key: section for section, keys in SECTION_SETTINGS.items() for key in keys}


def flatten_sections(values: Mapping[str, Any], places: Places) -> dict[str, Any]:
    """Write each section as `{name: ..., title: ...}`, with its settings moved to the top level."""
    flat, sections = dict(values), values.get("sections")
    if isinstance(sections, dict | list | tuple) and len(sections) > len(SECTION_SETTINGS):
        raise InputError(f"{places.of('sections')}: list each of {', '.join(SECTION_SETTINGS)} at most once.")
    if isinstance(sections, dict):
        for index, name in enumerate(sections):
            places.copy(("sections", name), ("sections", index))
        sections = [_named(name, body) for name, body in sections.items()]
    if not isinstance(sections, list | tuple):
        return flat
    flat["sections"] = []
    for index, section in enumerate(sections):
        if isinstance(section, dict):
            if len(section) == 1 and "name" not in section:
                ((name, body),) = section.items()
                places.copy(("sections", index, name), ("sections", index))
                section = _named(name, body)
            for key in (key for key in section if key in _HOMES):
                if flat.get(key) is not None:
                    raise InputError(f"{places.of('sections', index, key)}: this is also set elsewhere. Remove one.")
                flat[key] = section[key]
                places.copy(("sections", index, key), (key,))
            section = {key: value for key, value in section.items() if key not in _HOMES}
        flat["sections"].append(section)
    return flat


def _named(name: str, body: object) -> dict[str, Any]:
    """A bare text after a section's name is its title."""
    return {"name": name, **(body if isinstance(body, dict) else {"title": body})}
