"""Builds libsheaf and its GPU modules for the wheel, through the project's own autotools.

usage: library.py WORK-FOLDER CONFIGURE-OPTIONS
"""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent.parent
# Where an sdist has the library's source. A checkout has it in the folder above the package.
IN_SDIST = "library"

_NO_EXTRAS = [
    f"--without-{name}"
    for name in ("mpi", "ucx", "ucc", "gtest", "benchmark", "isal", "jerasure", "xxhash", "fortran")
]


def _run(folder: Path, *command: str | Path) -> None:
    if shutil.which(command[0]) is None:
        sys.exit(f"Sheaf needs {command[0]} to build, and docs/building.md lists the packages")
    if subprocess.run(command, cwd=folder, check=False).returncode != 0:
        sys.exit(f"building Sheaf's library failed in: {shlex.join(map(str, command))}")


def _reach_source(work: Path) -> Path:
    """A source tree that can be configured from elsewhere, by a path that libtool accepts."""
    given = PACKAGE / IN_SDIST if (PACKAGE / IN_SDIST).exists() else PACKAGE.parent
    if not (given / "configure.ac").exists():
        sys.exit(f"the source of Sheaf is not in {given}; build from a whole checkout or an sdist")
    source = work / "source"
    if source.is_symlink():
        source.unlink()
    # Autotools allows no other build of a tree that is configured in place.
    if (given / "config.status").exists():
        _run(given, "make", "distdir", f"distdir={source}")
        return source
    shutil.rmtree(source, ignore_errors=True)
    source.symlink_to(given)
    if (given / ".git").exists() or not (given / "configure").exists():
        _run(work, "autoreconf", "--install", source)
    return source


def _configure(work: Path, options: list[str]) -> Path:
    build = work / "build"
    build.mkdir(parents=True, exist_ok=True)
    _run(build, _reach_source(work) / "configure", "--enable-option-checking=fatal", *options)
    return build


def copy_source(work: Path, destination: Path) -> None:
    """Write what `make dist` would pack."""
    build = _configure(work, [*_NO_EXTRAS, "--without-cuda", "--without-hip"])
    _run(build, "make", "distdir", f"distdir={destination}")


def build_library(work: Path, options: list[str]) -> None:
    """Leave the headers in installed/include, and the wheel's files in for-wheel."""
    installed, for_wheel = work / "installed", work / "for-wheel"
    for folder in (installed, for_wheel):
        shutil.rmtree(folder, ignore_errors=True)
    # An sdist's files all have one time, which would make automake seem out of date.
    fixed = ["--prefix=/", "--libdir=/lib", "--includedir=/include", "--disable-maintainer-mode"]
    build = _configure(work, [*_NO_EXTRAS, *options, *fixed])
    jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or len(os.sched_getaffinity(0))
    _run(build, "make", f"-j{jobs}", "install-library", f"DESTDIR={installed}")

    # A wheel holds no links, so the library takes the name that the loader asks for.
    (for_wheel / "sheaf").mkdir(parents=True)
    shutil.copy(min(installed.glob("lib/libsheaf.so.*")), for_wheel)
    for module in installed.glob("lib/sheaf/*.so"):
        shutil.copy(module, for_wheel / "sheaf")


if __name__ == "__main__":
    build_library(Path(sys.argv[1]), shlex.split(sys.argv[2]))
