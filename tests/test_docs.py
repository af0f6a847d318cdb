"""The manual: its `python` and `sh` blocks run, its links lead somewhere, and it omits nothing."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import kintag

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "benches" / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def text_of(page):
    return page.read_text(encoding="utf-8")


def blocks_of(page):
    return re.findall(r"^```(python|sh)\n(.*?)^```", text_of(page), re.M | re.S)


def name_of(page):
    return page.relative_to(ROOT).as_posix()


# The archivist's how-to needs an archive, and has a test of its own.
RUNNABLE = [page for page in PAGES if blocks_of(page) and page.stem != "keywording-an-archive"]


@pytest.mark.parametrize("page", RUNNABLE, ids=name_of)
def test_the_code_runs(page, workspace, need_module):
    if re.search(r"--plot|\.png", "".join(code for _, code in blocks_of(page))):
        need_module("matplotlib")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    names = {}
    for language, code in blocks_of(page):
        if language == "python":
            exec(compile(code, page, "exec"), names)
        else:
            subprocess.run(["sh", "-ec", code], env=os.environ | {"PATH": path}, check=True)


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=name_of)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text_of(page)):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(target), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", it).lower().replace(" ", "-") for it in headings
            ]


def test_every_public_name_is_in_the_python_reference():
    reference = text_of(ROOT / "docs" / "python.md")
    methods = [name for name in vars(kintag.Annotator) if not name.startswith("_")]
    methods = sorted(set(methods) - {"model"})  # For kintag's own modules.
    documented = set(re.findall(r"\w+", reference))
    assert [name for name in [*kintag.__all__, *methods] if name not in documented] == []
    assert all(getattr(kintag, name) for name in kintag.__all__)


def test_every_option_is_in_the_command_reference(commands, run):
    reference = text_of(ROOT / "docs" / "cli.md")
    flag = re.compile(r"(?<![\w-])--?[a-z][\w-]*")
    documented = {*flag.findall(reference), "--help"}
    for name in commands:
        assert f"kintag {name}" in reference
        # An option's line in the help has its spellings, and then two spaces before its text.
        listing = run(name, "--help").out.partition("\nOptions:\n")[2]
        options = re.findall(r"^  (-.*?)(?:  |$)", listing, re.MULTILINE)
        assert options
        assert [each for each in options if documented.isdisjoint(flag.findall(each))] == []
