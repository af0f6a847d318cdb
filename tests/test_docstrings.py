"""The examples in the package's docstrings give the output that they show.

An example may use the names `kintag` and `np`, and the files of the `workspace` fixture.
"""

import doctest
import inspect
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

import kintag
from kintag.collection import existing_keywords
from kintag.output.writing import KeywordWriter, Undoer

PACKAGE = Path(kintag.__file__).parent


def all_examples():
    found = []
    for file in sorted(PACKAGE.rglob("*.py")):
        if ">>> " in file.read_text(encoding="utf-8"):
            name = ".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts)
            module = import_module(name.removesuffix(".__init__"))
            found += doctest.DocTestFinder().find(module, globs={"kintag": kintag, "np": np})
    return [docstring for docstring in found if docstring.examples]


@pytest.mark.parametrize("docstring", all_examples(), ids=lambda docstring: docstring.name)
def test_the_example_gives_its_output(docstring, workspace, request):
    if any('"best"' in example.source for example in docstring.examples):
        request.getfixturevalue("data")  # Like the other tests that download a network.
    report = []
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    outcome = runner.run(docstring, out=report.append)
    assert outcome.failed == 0, "".join(report)


def test_every_public_class_and_function_has_an_example():
    public = {name: getattr(kintag, name) for name in kintag.__all__}
    public |= {
        f"Annotator.{name}": getattr(kintag.Annotator, name)
        for name in vars(kintag.Annotator)
        if not name.startswith("_")
    }
    public |= {member.__name__: member for member in (existing_keywords, KeywordWriter, Undoer)}
    without = [
        name
        for name, member in public.items()
        if callable(member) and ">>> " not in inspect.getdoc(member)
    ]
    assert without == []
