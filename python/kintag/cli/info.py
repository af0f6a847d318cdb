"""`kintag info`."""

import json
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

from kintag.annotator import Annotator
from kintag.cli import options
from kintag.cli.console import print_table, some
from kintag.collection.contents import counted

# With fewer examples than this, a word is seldom given rightly.
ENOUGH_EXAMPLES = 5
_GIVEN_BY = {
    "name": "given only by examples or a description",
    "place": "given by a photo's position",
    "time": "given by a photo's date",
}


def print_outlook(info: dict[str, Any]) -> None:
    """Say how well a model should do, and which words need more examples."""
    click.echo(_expected_accuracy(info))
    for kind, given_by in _GIVEN_BY.items():
        if words := [word for word, its_kind in info["kinds"].items() if its_kind == kind]:
            click.echo(f"{counted(len(words), kind).capitalize()}, {given_by}: {some(words)}.")
    if "index_recall" in info:
        click.echo(f"The approximate index has a measured recall of {info['index_recall']:.3f}.")
    for reason in dict.fromkeys(info["withheld"].values()):
        words = [word for word, why in info["withheld"].items() if why == reason]
        click.echo(f"Withheld {counted(len(words), 'word')}, as {reason}: {some(words)}.")

    context_words = {}
    if info["context"]:
        context_words = info["context"]["words"]
        _print_context(info["context"], info["kinds"])
    rare = [
        word
        for word, count in info["examples"].items()
        if 0 < count < ENOUGH_EXAMPLES and word not in context_words
    ]
    if rare:
        click.echo(
            f"Too few examples (under {ENOUGH_EXAMPLES}) of {counted(len(rare), 'word')}: "
            f"{some(rare)}."
        )


def _expected_accuracy(info: dict[str, Any]) -> str:
    precision = info.get("expected_precision")
    recall = info.get("expected_recall")
    if not any(info["examples"].values()):
        return "Subjects are given by their text alone, until you add examples."
    if recall is None:
        return "It was trained on too few photos to measure its precision and recall."
    if recall == 0:
        return "No word was both given and right when training photos were left out in turn."
    return (
        f"On photos like these, expect precision {precision:.2f} (words given that are right) "
        f"and recall {recall:.2f} (right words that are given)."
    )


def _print_context(context: dict[str, Any], all_words: Iterable[str]) -> None:
    """Say which words come from capture time and position, and what the model keeps for them."""
    parents = {word.rpartition("|")[0] for word in all_words}
    in_gazetteer = []
    unlocated = []
    learned = []
    for word, sources in context["words"].items():
        if "gazetteer" in sources:
            in_gazetteer.append(word)
        if not sources and word not in parents:
            unlocated.append(word)
        if sources and sources != ["gazetteer"]:
            learned.append(f"{word} ({'+'.join(sources)})")
    if in_gazetteer:
        places = counted(len(in_gazetteer), "place")
        click.echo(f"The gazetteer has {places}; those need no example.")
    if unlocated:
        click.echo(
            f"Not given until an example has a position or a date: "
            f"{counted(len(unlocated), 'place')} that the gazetteer lacks: {some(unlocated)}."
        )
    if learned:
        click.echo(
            f"Given by time or place: {some(learned)}. For those the model holds the hour of "
            f"{counted(context['times'], 'photo')}, and the position to 11 km of "
            f"{context['positions']:,}; train --no-context keeps none."
        )


def _print_settings(info: dict[str, Any]) -> None:
    shown = dict(info)
    shown["examples"] = some([f"{word} ({count})" for word, count in info["examples"].items()])
    kinds = Counter(info["kinds"].values())
    shown["kinds"] = [counted(count, kind) for kind, count in kinds.items()]
    shown["context"] = "none"
    if info["context"] and info["context"]["words"]:
        shown["context"] = "see below"
    del shown["withheld"]  # The outlook has those.
    print_table((name, value) for name, value in shown.items() if value is not None)


@click.command()
@options.model_argument
@options.json_option
@click.option("--ids", is_flag=True, help="List the id of each training photo instead.")
def command(model: Path, as_json: bool, ids: bool) -> None:
    """Show a model's words and settings."""
    annotator = Annotator.load(model)
    info = annotator.info()
    if ids and as_json:
        click.echo(json.dumps({"ids": annotator.ids}))
    elif ids:
        print_table([name] for name in annotator.ids)
    elif as_json:
        click.echo(json.dumps(info))
    else:
        _print_settings(info)
        print_outlook(info)
