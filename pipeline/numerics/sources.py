"""A hash of this package's own code, for whatever must not outlive an edit."""

import hashlib
from functools import cache
from pathlib import Path


@cache
def source_digest(*folders: str) -> str:
    digest = hashlib.sha256()
    for folder in folders:
        for source in sorted((Path(__file__).parents[1] / folder).rglob("*.py")):
            digest.update(source.name.encode() + source.read_bytes())
    return digest.hexdigest()
