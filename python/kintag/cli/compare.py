"""`kintag compare`."""

import csv
import json
import sys
from pathlib import Path
from typing import Any

import click

from kintag.cli import options
from kintag.cli.console import Watch, print_table
from kintag.cli.options import Options, split_words
from kintag.cli.sources import fetch_encoders, read_source
from kintag.collection.text import as_cell
from kintag.evaluation import plots, tables
from kintag.evaluation.comparison import HEADLINE, STUDY_FEATURES, compare
from kintag.evaluation.experiment import FOLDS
from kintag.model.format import METHODS


@click.command()
@options.source_argument
@click.option("--test", type=options.PATH, help="The tagged photos to test on, in place of folds.")
@click.option(
    "--methods",
    "--method",
    multiple=True,
    metavar="A,B",
    help=f"Methods to compare: {', '.join(METHODS)}, or all. Without any: patsi, tuned for "
    f"word_f1, on the features {','.join(STUDY_FEATURES)}.",
)
@click.option(
    "--features",
    multiple=True,
    metavar="A,B,C+D",
    help="Features to compare; + joins them in one model.",
)
@click.option(
    "--metrics",
    "--metric",
    multiple=True,
    metavar="A,B",
    help="Metrics to try with each. By default each feature has the one that suits it.",
)
@click.option(
    "--transfers",
    "--transfer",
    multiple=True,
    metavar="A,B",
    help="Transfer functions to try with each.",
)
@click.option("--objective", metavar="NAME", help="What tuning aims at.")
@click.option("--top", type=options.COUNT, metavar="N", help="Give each photo its N best words.")
@click.option("--folds", type=click.IntRange(min=2), help=f"The number of folds ({FOLDS}).")
@click.option(
    "--figures",
    multiple=True,
    metavar="A,B",
    help=f"The figures to show, with intervals and tests ({','.join(HEADLINE)}).",
)
@options.seed_option
@click.option(
    "--best-words",
    type=options.COUNT,
    multiple=True,
    metavar="N",
    help="Also judge the N best words alone. May be repeated.",
)
@click.option(
    "--format",
    "form",
    type=click.Choice(["table", "csv", "jsonl", "markdown", "latex"]),
    default="table",
    help="CSV and JSONL have every figure.",
)
@click.option("--plot", type=options.PATH, help="Draw word_f1 as bars (PNG, SVG or PDF).")
@options.reading_options
@options.machine_options
def command(
    source: Path,
    test: Path | None,
    folds: int | None,
    best_words: tuple[int, ...],
    form: str,
    plot: Path | None,
    reading: Options,
    machine: Options,
    **study: Any,
) -> None:
    """Compare methods, features, metrics and transfer functions, with error bars."""
    options.check_test_or_folds(test, folds)
    if plot:
        plots.check_plot_path(plot)
    given = _given_options(study) | machine
    with Watch() as watch:
        photos = read_source(source, reading, watch)
        test_photos = test and read_source(test, reading, watch)
        fetch_encoders(",".join(given.get("features", ["default"])).replace("+", ","))
        given |= {"progress": watch.progress, "on_error": watch.fail}
        rows = compare(photos, test_photos, folds=folds or FOLDS, best_words=best_words, **given)
        watch.clear()
        shown = [*given.get("figures", HEADLINE), *(f"best_{count}_f1" for count in best_words)]
        _print(rows, shown, form)
        if plot:
            labels = ("method", "metric", "transfer")
            bars = {
                (row["features"], ", ".join(filter(None, map(row.get, labels)))): row["word_f1"]
                for row in rows
            }
            plots.plot_bars(plot, bars, "word_f1")


def _given_options(study: Options) -> Options:
    """Return the options that were given, with each repeated one as a list of names."""
    given = {}
    for name, value in study.items():
        if isinstance(value, tuple):
            value = split_words(value)
        if value:
            given[name] = value
    return given


def _print(rows: list[dict[str, Any]], figures: list[str], form: str) -> None:
    if form == "csv":
        table = csv.DictWriter(sys.stdout, rows[0], lineterminator="\n")
        table.writeheader()
        for row in rows:
            texts = {"features": as_cell(row["features"]), "options": json.dumps(row["options"])}
            table.writerow(row | texts)
    elif form == "jsonl":
        click.echo("\n".join(map(json.dumps, rows)))
    elif form == "table":
        print_table(tables.cells(rows, figures))
    elif form == "markdown":
        click.echo(tables.as_markdown(tables.cells(rows, figures)))
    else:
        click.echo(tables.as_latex(tables.cells(rows, figures)))
