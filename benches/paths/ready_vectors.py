"""Photos that need no encoding: vectors that the caller has, or that the cache has."""

import shutil
from functools import cache
from itertools import pairwise

import numpy as np

import kintag
from harness import THREADS
from paths import Race, row
from splits import as_matrix
from vectors import enlarged
from workload import corel_model, corel_photos, kintag_command, new_folder

QUERIES = {"100 photos": 100, "20,000 photos": 20_000}
ARCHIVES = {"500 photos": 500, "20,000 photos": 20_000}
FIRST_SEARCH_SAMPLE = 200
TAGGED_FOR_SEARCH = 1000


@cache
def siglip_vectors(part):
    return kintag.extract(corel_photos(part).images, "best", threads=THREADS, cache=True)


@cache
def annotator_of(rows, words=()):
    keywords = [corel_photos().keywords[row] for row in rows]
    annotator = kintag.Annotator("best", threads=THREADS, cache=True)
    return annotator.fit(siglip_vectors("train")[list(rows)], keywords, words=words)


def as_word_lists(is_given, words):
    photos, columns = np.nonzero(is_given)
    given = np.array(words, object)[columns].tolist()
    starts = np.searchsorted(photos, np.arange(len(is_given) + 1)).tolist()
    return [given[start:end] for start, end in pairwise(starts)]


@row(
    "SigLIP vectors to keywords, 4,500 examples",
    peer="scikit-learn's k-neighbours, k = 16",
    covers=["Annotator.predict"],
    sizes=QUERIES,
    floors={"20,000 photos": 2},
)
def from_many_examples(count):
    """The peer votes by a sparse product, which is far quicker than its own `predict`."""
    from scipy.sparse import csr_array
    from sklearn.neighbors import NearestNeighbors
    from sklearn.preprocessing import normalize

    tagged, queries = corel_photos(), enlarged(siglip_vectors("test"), count)
    annotator = annotator_of(range(len(tagged.images)))
    labels = csr_array(as_matrix(tagged.keywords, tagged.words).astype(np.float32))
    neighbours = NearestNeighbors(n_neighbors=16).fit(normalize(siglip_vectors("train")))

    def theirs():
        votes = neighbours.kneighbors_graph(normalize(queries)) @ labels
        return as_word_lists(votes.toarray() > 4, tagged.words)

    return Race(lambda: annotator.predict(queries), theirs)


@row(
    "SigLIP vectors to keywords, 100 examples and 260 listed words",
    peer="NumPy's product, sigmoid and cut",
    covers=["Annotator.predict"],
    sizes=QUERIES,
    floors={"20,000 photos": 0.4},
)
def from_few_examples(count):
    """The peer's cut is set so that it gives as many words as kintag does."""
    words, queries = corel_photos().words, enlarged(siglip_vectors("test"), count)
    annotator = annotator_of(range(0, len(corel_photos().images), 45), tuple(words))
    weights = np.random.default_rng(0).normal(0, 0.1, (queries.shape[1], len(words)))
    weights, bias = weights.astype(np.float32), np.float32(-2)

    def chances():
        return 1 / (1 + np.exp(-(queries @ weights + bias)))

    given = sum(map(len, annotator.predict(queries)))
    cut = np.sort(chances(), axis=None)[-given]
    return Race(lambda: annotator.predict(queries), lambda: as_word_lists(chances() > cut, words))


@cache
def archive(count):
    """A folder of copies of Corel's files. The cache knows a copy by its pixels."""
    folder, photos = new_folder(), corel_photos().images
    for number in range(count):
        month = folder / f"{number // 500:03}"
        month.mkdir(exist_ok=True)
        shutil.copy(photos[number % len(photos)], month / f"{number:05}.jpg")
    return folder


@row(
    "A second `search`, with `fast`",
    peer="The first",
    covers=["Annotator.search"],
    sizes=ARCHIVES,
    floors={"20,000 photos": 80},
)
def searching_again(count):
    photos, model = sorted(archive(count).glob("*/*.jpg")), corel_model(TAGGED_FOR_SEARCH, "fast")
    cached = kintag.Annotator.load(model, threads=THREADS, cache=True)
    uncached = kintag.Annotator.load(model, threads=THREADS)
    cached.search(photos, "sky")
    return Race(
        lambda: cached.search(photos, "sky water", top=20),
        lambda: uncached.search(photos[:FIRST_SEARCH_SAMPLE], "sky water", top=20),
        peer_share=FIRST_SEARCH_SAMPLE / count,
    )


@row(
    "A second `kintag search`, with `fast`",
    peer="The first",
    covers=["kintag search"],
    sizes=ARCHIVES,
)
def searching_again_by_command(count):
    """The first search is timed without the command's start, which favours it."""
    model = corel_model(TAGGED_FOR_SEARCH, "fast")
    search = kintag_command("search", model, "sky water", archive(count), "--top", "20")
    search()
    race = searching_again(count)
    return Race(search, race.theirs, peer_share=race.peer_share)
