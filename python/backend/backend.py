"""The build back end of scikit-build-core, with an sdist that also holds the library's source."""

import os
import shutil
import tempfile
from pathlib import Path

import library
from scikit_build_core import build
from scikit_build_core.build import (
    build_editable,
    build_wheel,
    get_requires_for_build_editable,
    get_requires_for_build_sdist,
    get_requires_for_build_wheel,
    prepare_metadata_for_build_wheel,
)

__all__ = [
    "build_editable",
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_editable",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
    "prepare_metadata_for_build_wheel",
]


def build_sdist(
    sdist_directory: str, config_settings: dict[str, list[str] | str] | None = None
) -> str:
    if (library.PACKAGE / library.IN_SDIST).exists():
        return build.build_sdist(sdist_directory, config_settings)
    sdist_directory = os.path.abspath(sdist_directory)
    with tempfile.TemporaryDirectory() as scratch:
        # The package's folder moves to the top, and the rest of the project goes inside it.
        project, package = Path(scratch, "project"), Path(scratch, "package")
        library.copy_source(Path(scratch), project)
        shutil.copytree(project / "python", package, ignore=shutil.ignore_patterns("dist", ".*"))
        shutil.rmtree(project / "python")
        project.rename(package / library.IN_SDIST)
        os.chdir(package)
        try:
            return build.build_sdist(sdist_directory, config_settings)
        finally:
            os.chdir(library.PACKAGE)
