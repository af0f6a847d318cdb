"""`kintag cache`."""

import click

from kintag.cli.console import print_table


@click.command()
@click.argument("action", type=click.Choice(["info", "clear"]), default="info")
def command(action: str) -> None:
    """Show or clear the cache of encoders' vectors.

    KINTAG_CACHE names its folder, and KINTAG_CACHE_MB limits its size.
    """
    from kintag.features.cache import FeatureCache, cache_folder
    from kintag.features.encoders.encoder import PLACEMENT_ENTRIES

    cache = FeatureCache.in_folder(cache_folder())
    if action == "clear":
        cache.clear()
    counts = {name: count for name, count in cache.counts().items() if name != PLACEMENT_ENTRIES}
    print_table(
        [
            ("file", cache.path),
            ("size", f"{cache.size() / 1e6:,.1f} MB of at most {cache.size_limit // 10**6:,} MB"),
            ("vectors", f"{sum(counts.values()):,}"),
            *((f"  {name}", f"{count:,}") for name, count in counts.items()),
        ]
    )
