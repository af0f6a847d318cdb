"""Set kintag up in ./.venv, and run its demonstration, its tests or its linters.

It needs Python 3.11 or later and Rust, and installs nothing outside this folder.
"""

import argparse
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
PYTHON = str(PROGRAMS / "python")


def call(*command: str) -> None:
    """Run a command in the environment, and stop if it fails."""
    path = os.pathsep.join([str(PROGRAMS), os.environ["PATH"]])
    variables = os.environ | {"VIRTUAL_ENV": str(ENVIRONMENT), "PATH": path}
    variables.pop("CONDA_PREFIX", None)  # maturin refuses to choose between two environments.
    if status := subprocess.run(command, cwd=ROOT, env=variables).returncode:
        sys.exit(status)


def set_up(*extras: str) -> None:
    """Build the extension, and install it with what it needs. Little is done a second time."""
    if shutil.which("cargo") is None:
        sys.exit("kintag is built with Rust, which is not installed; see https://rustup.rs")
    print("Setting up .venv; the first build takes a few minutes.", file=sys.stderr, flush=True)
    if not shutil.which("pip", path=PROGRAMS):
        venv.create(ENVIRONMENT, with_pip=True)
    call(PYTHON, "-m", "pip", "install", "--quiet", "maturin>=1.9,<2")
    target = f".[{','.join(extras)}]" if extras else "."
    call(PYTHON, "-m", "pip", "install", "--quiet", "--no-build-isolation", "--editable", target)


def demo() -> None:
    """Train on drawn photos, and tag some more."""
    set_up()
    call(PYTHON, "examples/demo.py")


def test() -> None:
    """Run the Rust tests, the Python tests, and each kernel's benchmark once without timing."""
    set_up("test")
    cargo_test = ("cargo", "test", "--quiet", "--locked", "--package", "kintag-core")
    call(*cargo_test, "--lib")
    call(*cargo_test, "--doc", "--release")  # That build of the library exists already.
    call(PYTHON, "-m", "pytest", "--quiet", "--benchmark-disable", "tests", "benches")


def lint() -> None:
    """Check formatting, lints, types, and the stubs against the extension."""
    set_up("test", "lint")
    call("cargo", "fmt", "--check")
    call("cargo", "clippy", "--quiet", "--locked", "--all-targets", "--", "-D", "warnings")
    call(PYTHON, "-m", "ruff", "check")
    call(PYTHON, "-m", "ruff", "format", "--check")
    call(PYTHON, "-m", "mypy", "--strict", "python")
    call(PYTHON, "-m", "mypy.stubtest", "--mypy-config-file", "pyproject.toml", "kintag._core")


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (demo, test, lint)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    job = jobs[parser.parse_args().job]
    if sys.version_info < (3, 11):  # noqa: UP036 - this script meets the wrong Python first
        sys.exit("kintag needs Python 3.11 or later")
    job()
