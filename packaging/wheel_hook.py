"""Puts the command, the library and the headers in the wheel, beside the Python files.

They are built here, unless ADANET_TREE names a tree that stage.sh has made.
"""

import os
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CarryTree(BuildHookInterface):  # type: ignore[misc, type-arg, unused-ignore]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            raise SystemExit("adanet has no editable install; see docs/python.md")
        self.scratch = tempfile.TemporaryDirectory()
        tree = Path(self.scratch.name, "tree")
        stage = ["bash", Path(self.root, "packaging/stage.sh"), tree.with_name("build"), tree]
        if "ADANET_TREE" in os.environ:
            shutil.copytree(os.environ["ADANET_TREE"], tree, symlinks=True)
        elif subprocess.run([str(word) for word in stage], check=False).returncode != 0:
            raise SystemExit("adanet could not be built, for the reason above")

        # A wheel holds no links, so a linker script stands for the one that -ladanet finds.
        link = next(tree.glob("**/libadanet.so"))
        link.resolve().replace(link.with_name("libadanet.so.0"))
        link.unlink()
        link.write_text("INPUT(libadanet.so.0)\n")

        platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        build_data.update(pure_python=False, tag=f"py3-none-{platform}")
        build_data["force_include"][str(tree)] = "adanet"
