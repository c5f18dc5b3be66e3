"""The client is made of the modules that the service's wheel leaves out, so each is written and shipped once."""

import tomllib
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class ClientModules(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable" or Path(self.root, "PKG-INFO").exists():  # A source distribution has them inside.
            return
        tree = Path(self.root).parent
        service = tomllib.loads((tree / "pyproject.toml").read_text(encoding="utf-8"))
        for pattern in service["tool"]["hatch"]["build"]["targets"]["wheel"]["exclude"]:
            path = pattern.removeprefix("/")
            build_data["force_include"][str(tree / path)] = path
