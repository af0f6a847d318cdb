"""`kintag info`."""

import json
from collections import Counter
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
    precision, recall = info.get("expected_precision"), info.get("expected_recall")
    if not any(info["examples"].values()):
        click.echo("Subjects are given by their text alone, until you add examples.")
    elif recall is None:
        click.echo("It was trained on too few photos to measure its precision and recall.")
    elif recall == 0:
        click.echo("No word was both given and right when training photos were left out in turn.")
    else:
        click.echo(
            f"On photos like these, expect precision {precision:.2f} (words given that are right) "
            f"and recall {recall:.2f} (right words that are given)."
        )
    for kind in ("name", "place", "time"):
        if words := [word for word, it in info["kinds"].items() if it == kind]:
            click.echo(
                f"{counted(len(words), kind).capitalize()}, {_GIVEN_BY[kind]}: {some(words)}."
            )
    if "index_recall" in info:
        click.echo(f"The approximate index has a measured recall of {info['index_recall']:.3f}.")
    for reason in dict.fromkeys(info["withheld"].values()):
        words = [word for word, why in info["withheld"].items() if why == reason]
        click.echo(f"Withheld {counted(len(words), 'word')}, as {reason}: {some(words)}.")
    context = info["context"] or {"words": {}}
    if mapped := [word for word, spaces in context["words"].items() if "gazetteer" in spaces]:
        click.echo(f"The gazetteer has {counted(len(mapped), 'place')}; those need no example.")
    parents = {word.rpartition("|")[0] for word in info["kinds"]}
    if unknown := [
        word for word, spaces in context["words"].items() if not (spaces or word in parents)
    ]:
        click.echo(
            f"Not given until an example has a position or a date: "
            f"{counted(len(unknown), 'place')} that the gazetteer lacks: {some(unknown)}."
        )
    ruled = context["words"].items()
    if told := [f"{word} ({'+'.join(by)})" for word, by in ruled if by and by != ["gazetteer"]]:
        click.echo(
            f"Told by time or place: {some(told)}. For those the model holds the hour of "
            f"{counted(context['times'], 'photo')}, and the position to 11 km of "
            f"{context['positions']:,}; train --no-context keeps none."
        )
    seen = {word: count for word, count in info["examples"].items() if word not in context["words"]}
    if rare := [word for word, count in seen.items() if 0 < count < ENOUGH_EXAMPLES]:
        click.echo(
            f"Too few examples (under {ENOUGH_EXAMPLES}) of {counted(len(rare), 'word')}: "
            f"{some(rare)}."
        )


@click.command()
@options.model_argument
@options.json_option
@click.option("--ids", is_flag=True, help="List the id of each training photo instead.")
def command(model: Path, as_json: bool, ids: bool) -> None:
    """Show a model's words and settings."""
    annotator = Annotator.load(model)
    info = annotator.info()
    if as_json:
        click.echo(json.dumps({"ids": annotator.ids} if ids else info))
    elif ids:
        print_table([name] for name in annotator.ids)
    else:
        commonest = some([f"{word} ({count})" for word, count in info["examples"].items()])
        context = "see below" if info["context"] and info["context"]["words"] else "none"
        kinds = [counted(count, kind) for kind, count in Counter(info["kinds"].values()).items()]
        shown = info | {"kinds": kinds, "context": context, "withheld": None, "examples": commonest}
        print_table(item for item in shown.items() if item[1] is not None)
        print_outlook(info)
