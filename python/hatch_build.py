"""Puts the command and the library in the wheel."""

import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

FILES = ("bin/wavejit", "lib/wavejit/libwavejit.so", "include/wavejit.h", "include/wavejit_api.h")


class NativeFiles(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if missing := [tool for tool in ("go", "gcc", "make") if not shutil.which(tool)]:
            raise SystemExit(f"building wavejit needs Go, gcc and make, and PATH lacks: {', '.join(missing)}")
        self._staging = tempfile.TemporaryDirectory()
        editable = version == "editable"
        prefix = Path(self.root, "python/wavejit/_native") if editable else Path(self._staging.name)
        subprocess.run(["make", "-C", self.root, "install", "DESTDIR=", f"PREFIX={prefix}"], check=True)
        if not editable:
            build_data["force_include"].update({str(prefix / file): f"wavejit/_native/{file}" for file in FILES})
        build_data["pure_python"] = False
        build_data["tag"] = "py3-none-" + sysconfig.get_platform().replace("-", "_")  # ctypes suits any version

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._staging.cleanup()
