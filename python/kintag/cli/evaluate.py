"""`kintag evaluate`."""

import json
from pathlib import Path
from typing import Any

import click

from kintag.annotator import Annotator, trainer_of
from kintag.cli import options
from kintag.cli.console import Watch, print_table
from kintag.cli.options import Options
from kintag.cli.remembered import prepare_training
from kintag.cli.sources import fetch_encoders, read_source
from kintag.evaluation import plots
from kintag.evaluation.experiment import FOLDS, Experiment
from kintag.evaluation.results import Results
from kintag.evaluation.sources import read_train_and_test
from kintag.metrics.tally import FIGURES


@click.command()
@options.source_argument
@click.option("--test", type=options.PATH, help="The tagged photos to test on.")
@click.option(
    "--folds",
    type=click.IntRange(min=2),
    help=f"Cross-validate on SOURCE instead; without --test there are {FOLDS} folds.",
)
@options.seed_option
@options.json_option
@click.option("--per-word", is_flag=True, help="Give each word's figures as well.")
@click.option("--plot", type=options.PATH, help="Draw precision against recall (PNG, SVG or PDF).")
@options.words_option
@options.training_options
@options.reading_options
@options.machine_options
@options.scheduler_option
def command(
    source: Path,
    test: Path | None,
    folds: int | None,
    seed: int,
    as_json: bool,
    per_word: bool,
    plot: Path | None,
    words: tuple[str, ...],
    training: Options,
    reading: Options,
    machine: Options,
    scheduler: str | None,
) -> None:
    """Measure accuracy on photos held out from training."""
    options.check_test_or_folds(test, folds)
    if plot:
        plots.check_plot_path(plot)
    listed = prepare_training(source, words, training, reading)
    annotator = Annotator(**training, **machine)
    with Watch() as watch:
        photos = read_source(source, reading, watch)
        train_examples, test_examples = read_train_and_test(
            photos, test and read_source(test, reading, watch)
        )
        fetch_encoders(training["features"])
        trainer = trainer_of(annotator)
        training_set = trainer.training_set(
            train_examples, listed, watch.progress, watch.fail, scheduler
        )
        experiment = Experiment.of_one(annotator, training_set, test_examples, folds or FOLDS, seed)
        run = experiment.run(annotator, by_feature=bool(plot), near_copies=True)
        results = run.results
        watch.clear()
        results.warn_of_copies()

        word_figures = {}
        if per_word:
            word_figures = results.per_word()
        _print(run.fields, word_figures, as_json=as_json)
        if plot:
            _plot(plot, results, f"{training['method']}, {training['features']}", run.fields)


def _print(
    fields: dict[str, Any], word_figures: dict[str, dict[str, Any]], *, as_json: bool
) -> None:
    if as_json:
        if word_figures:
            fields = fields | {"words": word_figures}
        click.echo(json.dumps(fields))
        return
    print_table((name, fields[name]) for name in FIGURES)
    if word_figures:
        click.echo()
        header = ["word", *next(iter(word_figures.values()))]
        print_table([header, *([word, *row.values()] for word, row in word_figures.items())])


def _plot(path: Path, results: Results, name: str, figures: dict[str, Any]) -> None:
    if results.by_feature:
        name = "fused"
    scores = results.by_feature | {name: results.chances}
    curves = {name: plots.precision_recall_curve(results.truth, scores[name]) for name in scores}
    operating_point = (figures["micro_precision"], figures["micro_recall"])
    plots.plot_precision_recall(path, curves, [operating_point])
