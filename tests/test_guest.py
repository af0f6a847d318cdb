"""kintag inside someone else's program."""

import ast
import re
import subprocess
import sys
import textwrap
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

import kintag

PACKAGE = Path(kintag.__file__).parent

# From left to right in the pipeline. A module may import from its own stage and earlier ones.
STAGES = [
    "_core errors arrays sparse files words",
    "keywords",
    "collection",
    "pixels search",
    "features decision metrics",
    "data",
    "methods",
    "model optimize estimators fusion",
    "annotator index",
    "evaluation output",
    "review",
    "cli __main__ __init__",
]


def python(program, **options):
    command = [sys.executable, "-c", textwrap.dedent(program)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options)


def test_no_import_runs_against_the_pipeline():
    stage = {name: at for at, names in enumerate(STAGES) for name in names.split()}
    against = []
    for file in PACKAGE.rglob("*.py"):
        own = stage[file.relative_to(PACKAGE).parts[0].removesuffix(".py")]
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("kintag"):
                names = node.module.split(".")[1:2] or [alias.name for alias in node.names]
                against += [(file.name, name) for name in names if stage[name] > own]
    assert not against


def test_every_required_package_is_imported():
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    required = {re.match(r"[\w-]+", line)[0] for line in project["dependencies"]}
    source = "\n".join(file.read_text(encoding="utf-8") for file in PACKAGE.rglob("*.py"))
    modules = set(re.findall(r"^ *(?:from|import) (\w+)", source, re.MULTILINE))
    providers = packages_distributions()
    used = {name.lower().replace("_", "-") for it in modules for name in providers.get(it, ())}
    read_as_data = set(re.findall(r'distribution\("([\w-]+)"\)', source))
    assert required - used - read_as_data == set()


@pytest.mark.parametrize("arguments", ["--help", "annotate my.kintag new.jpg"])
def test_tagging_imports_no_heavy_package(arguments, workspace):
    command = [sys.executable, "-X", "importtime", "-m", "kintag", *arguments.split()]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.split("|")[-1].strip() for line in log.splitlines()}
    assert "click" in imported
    assert not imported & {
        "sklearn",
        "scipy",
        "torch",
        "matplotlib",
        "lxml",
        "distributed",
        "flask",
    }


def test_the_library_prints_nothing_and_works_after_fork(workspace):
    process = python(
        """
        import os, kintag
        photos = kintag.read_collection("tagged.csv")
        annotator = kintag.Annotator(threads=2).fit(photos.images, photos.keywords)
        expected = annotator.predict(photos.images)
        if os.fork() == 0:
            annotator.fit(photos.images, photos.keywords)
            os._exit(annotator.predict(photos.images) != expected)
        os._exit(os.waitstatus_to_exitcode(os.wait()[1]))
        """,
        stderr=subprocess.STDOUT,
    )
    assert (process.communicate(timeout=300)[0], process.returncode) == ("", 0)


def test_a_progress_callback_can_stop_training(workspace):
    annotator, photos = kintag.Annotator.load("my.kintag"), kintag.read_collection("new.csv")
    stages = []
    kintag.Annotator().fit(
        photos.images, photos.keywords, progress=lambda *at: stages.append(at[0])
    )
    assert len(set(stages)) > 1
    for fatal in set(stages):

        def progress(stage, done, total, fatal=fatal):
            if stage == fatal:
                raise TimeoutError(stage)

        with pytest.raises(TimeoutError, match=fatal):
            annotator.fit(photos.images, photos.keywords, progress=progress)
        assert len(annotator.ids) == 120
