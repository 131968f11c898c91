"""scikit-build-core, with OpenMM's headers where PyPI has them.

A requirement in pyproject.toml cannot depend on glibc, and would stop the whole install on an older
one.
"""

import platform
import sys
from typing import Any

from scikit_build_core import build
from scikit_build_core.build import *  # noqa: F403


def _openmm() -> list[str]:
    library, version = platform.libc_ver()
    has_wheel = (
        library == "glibc"
        and tuple(map(int, version.split(".")[:2])) >= (2, 34)
        and platform.machine() in {"x86_64", "aarch64"}
        and sys.version_info < (3, 15)
    )
    return ["openmm==8.6.*"] if has_wheel else []


def get_requires_for_build_wheel(config_settings: dict[str, Any] | None = None) -> list[str]:
    return [*build.get_requires_for_build_wheel(config_settings), *_openmm()]


def get_requires_for_build_editable(config_settings: dict[str, Any] | None = None) -> list[str]:
    return [*build.get_requires_for_build_editable(config_settings), *_openmm()]
