"""Ways to look at what a release stored."""

import hashlib
import json


def stored(path):
    return json.loads(path.read_text(encoding="utf-8"))


def leaves(value, keys=()):
    """Every stored value, under the keys that lead to it."""
    if not isinstance(value, dict | list) or not value:
        return {keys: value}
    parts = value.items() if isinstance(value, dict) else enumerate(value)
    return {place: leaf for key, part in parts for place, leaf in leaves(part, (*keys, key)).items()}


def digest_of(folder):
    digest = hashlib.sha256()
    for name in sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()):
        digest.update(name.encode() + (folder / name).read_bytes())
    return digest.hexdigest()
