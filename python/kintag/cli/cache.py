"""`kintag cache`."""

import click

from kintag.cli.console import print_table


@click.command()
@click.argument("action", type=click.Choice(["info", "clear"]), default="info")
def command(action: str) -> None:
    """Show or clear the cache of encoders' vectors, packed weights and last reviews.

    KINTAG_CACHE names its folder, and KINTAG_CACHE_MB limits the vectors' size.
    """
    from kintag.features.cache import FeatureCache, cache_folder
    from kintag.features.encoders.encoder import NOTES
    from kintag.features.encoders.packed import packed_files
    from kintag.review.last_review import remembered_files

    cache = FeatureCache.in_folder(cache_folder())
    if action == "clear":
        cache.clear()
        for file in [*packed_files(), *remembered_files(cache_folder())]:
            file.unlink()
    counts = {name: count for name, count in cache.counts().items() if name != NOTES}
    print_table(
        [
            ("file", cache.path),
            ("size", f"{cache.size() / 1e6:,.1f} MB of at most {cache.size_limit // 10**6:,} MB"),
            ("weights", f"{sum(file.stat().st_size for file in packed_files()) / 1e6:,.1f} MB"),
            ("reviews", f"{len(remembered_files(cache_folder())):,}"),
            ("vectors", f"{sum(counts.values()):,}"),
            *((f"  {name}", f"{count:,}") for name, count in counts.items()),
        ]
    )
