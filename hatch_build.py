"""Puts the rest of the project inside the wheel's package, where `digits init` finds it."""

from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class PackProject(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version != "editable":
            for name in self.metadata.hatch.build_targets["sdist"]["only-include"]:
                if name != "pipeline":
                    build_data["force_include"][name] = f"pipeline/project/{name}"
