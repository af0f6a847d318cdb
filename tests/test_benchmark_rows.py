"""benches/everything.py has a row for every public function and command."""

import inspect

import kintag
from paths import all_rows


def public_methods(cls):
    """Properties are left out, as they only hand back what is stored."""
    return {
        f"{cls.__name__}.{name}"
        for name, member in inspect.getmembers(cls)
        if callable(member) and not name.startswith("_")
    }


def public_names(commands):
    names = {f"kintag {command}" for command in commands}
    for name in set(kintag.__all__) - {"__version__", "errors", "KintagError"}:
        member = getattr(kintag, name)
        if inspect.ismodule(member):
            inner = [each for each in member.__all__ if does_work(getattr(member, each))]
            names.update(f"{name}.{each}" for each in inner)
        elif member in (kintag.Annotator, kintag.Index):
            names.update(public_methods(member))
        else:
            names.add(name)
    return names


def does_work(member):
    """Whether it is a function or a class with methods, and not a constant or a type of result."""
    if inspect.isclass(member):
        return any(hasattr(member, method) for method in ("fit", "sweep"))
    return inspect.isfunction(member)


def test_every_public_function_and_command_has_a_row(commands):
    covered = {name for row in all_rows() for name in row.covers}
    assert sorted(public_names(commands) - covered) == []
