"""`kintag audit`."""

import json
from itertools import islice
from pathlib import Path

import click

from kintag.annotator import Annotator, trainer_of
from kintag.cli import options
from kintag.cli.console import Watch, as_shown, tell
from kintag.cli.options import Options
from kintag.cli.sources import fetch_encoders, read_source
from kintag.collection.contents import counted
from kintag.data.examples import Examples
from kintag.evaluation.audit import Doubt, disagreeing_copies, doubts
from kintag.evaluation.extracted_set import ExtractedSet, reusable_spaces

_FOLDS = 10


@click.command()
@options.source_argument
@click.option("--top", type=options.COUNT, default=50, metavar="N", help="List N of each kind.")
@options.text_or_jsonl_option
@click.option("--features", default="default", metavar="A,B:METRIC", help="As for train.")
@options.seed_option
@options.reading_options
@options.machine_options
def command(
    source: Path, top: int, form: str, features: str, seed: int, reading: Options, machine: Options
) -> None:
    """List the keywords that are most likely wrong or missing, and near-copies that disagree.

    Each photo is judged by a model that has seen neither it nor its copies. Nothing is changed.
    """
    trainer = trainer_of(Annotator(features, **machine))
    with Watch() as watch:
        photos = Examples.of_collection(read_source(source, reading, watch))
        fetch_encoders(features)
        unread = trainer.training_set(photos, (), watch.progress, watch.fail)
        training = ExtractedSet.for_folds(unread, reusable_spaces(unread, trainer.recipe))
        folds = training.folds(_FOLDS, seed)
        found = doubts(trainer, training, folds, top)
        copies = list(islice(disagreeing_copies(training, folds), top))
        watch.clear()
        for doubt in found:
            _print_doubt(doubt, form)
        for group in copies:
            _print_copies(group, form)
        tell(
            f"Listed {counted(len(found), 'keyword')} and {counted(len(copies), 'set')} of copies."
        )


def _print_doubt(doubt: Doubt, form: str) -> None:
    if form == "jsonl":
        fields = doubt._asdict() | {"evidence": [each._asdict() for each in doubt.evidence]}
        click.echo(json.dumps({"file_name": fields.pop("id"), **fields}))
    else:
        cells = [doubt.kind, doubt.id, f"{doubt.word} ({doubt.chance:.2f})", _reason(doubt)]
        click.echo("\t".join(map(as_shown, cells)))


def _reason(doubt: Doubt) -> str:
    """Return what speaks against the photo's present keywords."""
    if doubt.told_by:
        return f"it goes by the capture's {' or '.join(doubt.told_by)}"
    if doubt.kind == "missing":
        verb = "have"
        disagreeing = [photo.id for photo in doubt.evidence if photo.has_word]
    else:
        verb = "lack"
        disagreeing = [photo.id for photo in doubt.evidence if not photo.has_word]
    reason = f"{len(disagreeing)} of its {len(doubt.evidence)} nearest {verb} it"
    if disagreeing:
        reason += f": {as_shown(disagreeing)}"
    return reason


def _print_copies(group: dict[str, list[str]], form: str) -> None:
    """Print the ids and keywords of one group of near-copies."""
    if form == "jsonl":
        evidence = [{"file_name": name, "keywords": words} for name, words in group.items()]
        record = {"file_name": next(iter(group)), "kind": "copies", "evidence": evidence}
        click.echo(json.dumps(record))
    else:
        cells = [as_shown(f"{name} ({as_shown(words)})") for name, words in group.items()]
        click.echo("\t".join(["copies", *cells]))
