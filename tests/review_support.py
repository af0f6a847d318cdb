"""Photos for the tests of `kintag review`."""

from drawings import draw


def draw_folder(folder, seeds):
    """Untagged photos, and the true words of each in the order of their numbers."""
    folder.mkdir(parents=True, exist_ok=True)
    truth = []
    for seed in seeds:
        image, words = draw(seed)
        image.save(folder / f"{seed:04}.jpg", quality=90)
        truth.append(words)
    return truth
