"""Renaming, merging and forgetting words, with no retraining."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import compress

import numpy as np

from kintag.arrays import Integers, no_progress
from kintag.data.kinds import Kind
from kintag.data.vocabulary import as_words
from kintag.decision.context.rules import ContextRules
from kintag.errors import InputError
from kintag.methods.auto.kinds import presume
from kintag.methods.auto.places import renamed_places
from kintag.methods.auto.scorer import Auto
from kintag.model.model import Model
from kintag.model.updates import Edit, edited
from kintag.words import matching, word_key


def with_names(model: Model, names: Mapping[str, str], threads: int) -> Model:
    """Rename words, all at once so that two can swap. Words that get the same name are merged."""
    if not isinstance(names, Mapping):
        raise InputError("names must map each word to its new name, as in {'men': 'man'}")
    if len(as_words([*names, *names.values()], "names")) != 2 * len(names):
        raise InputError("a word cannot have a blank name")
    new_names = {model.vocabulary.require(word): name for word, name in names.items()}
    if len(new_names) < len(names):
        raise InputError("a word is renamed twice, under two of its spellings")

    # merged_into[word] is the word itself, or the one that it is merged into.
    vocabulary, merged_into = model.vocabulary.renamed(new_names)
    numbers = np.arange(len(merged_into))
    stays = merged_into == numbers
    model = replace(model, vocabulary=vocabulary)
    if context := model.decision.context:
        is_renamed = stays & np.isin(numbers, list(new_names))
        model = _with_context(model, renamed_places(context, vocabulary.words, is_renamed))

    # Only `auto` learns from a word's name.
    names_matter = bool(new_names) and isinstance(model.scorer, Auto)
    if stays.all() and not names_matter:
        return model
    model, reread = _with_new_names_read(model, [word for word in new_names if stays[word]])
    judged = model.scorer_with_photos("merging words").judged.merged(merged_into)

    # `edited` keeps a listed word even with no example. A blank name is never listed.
    words = list(vocabulary.words)
    for merged_word in np.flatnonzero(~stays):
        words[merged_word] = ""
    model = replace(model, vocabulary=replace(vocabulary, words=tuple(words)))
    if context := model.decision.context:
        model = _with_context(model, context.merged(merged_into))
    return edited(model, Edit(judged, model.roster, relearn=reread), threads)


def _with_context(model: Model, context: ContextRules | None) -> Model:
    return replace(model, decision=replace(model.decision, context=context))


def _with_new_names_read(model: Model, renamed: list[int]) -> tuple[Model, Integers]:
    """Find the kind and text again for renamed words with no example. Also return those words.

    A subject keeps its old text vector, and so its meaning, unless its new name is a place or a
    time: `Bristl` may have been taken for a subject, but `Bristol` is a town.
    """
    scorer = model.scorer
    words = len(model.vocabulary)
    if not isinstance(scorer, Auto):
        return model, np.empty(0, np.int64)
    is_unread = np.isin(np.arange(words), renamed) & (model.examples == 0)
    if scorer.texts:
        subjects = np.flatnonzero(is_unread & ~scorer.texts.is_proper_noun).tolist()
        for word, presumed in zip(subjects, presume(model.vocabulary, subjects, None), strict=True):
            is_unread[word] = presumed.kind in (Kind.PLACE, Kind.TIME)
    if context := model.decision.context:
        context = context.with_rules_of(ContextRules.empty(words), is_unread & ~context.is_mapped)
        model = _with_context(model, context)
    unread = np.flatnonzero(is_unread)
    compete = bool(scorer.texts and len(unread))
    return model.with_texts_read(model.vocabulary, unread.tolist(), compete, no_progress), unread


def without_words(model: Model, patterns: Iterable[str], threads: int) -> Model:
    """Return a model without the words that match the patterns.

    A photo stays even if it has no word left, as a negative example of the other words.
    """
    judged = model.scorer_with_photos("forget").judged
    vocabulary = model.vocabulary
    is_forgotten = np.zeros(len(vocabulary), bool)
    patterns = as_words(patterns, "words")
    for pattern in patterns:
        # If nothing matches, `require` raises the error for an unknown word.
        for word in vocabulary.expanded([pattern]) or [pattern]:
            is_forgotten[vocabulary.require(word)] = True
    if is_forgotten.all():
        raise InputError("that would leave the model without a word; delete its file instead")

    # A synonym may map to a word that matches a pattern but is not yet in the vocabulary.
    unknown = [word for word in vocabulary.synonyms.values() if vocabulary.number(word) is None]
    names = [*matching(patterns, unknown), *compress(vocabulary.words, is_forgotten)]
    forgotten = set(map(word_key, names))
    synonyms = {
        synonym: word
        for synonym, word in vocabulary.synonyms.items()
        if word_key(word) not in forgotten
    }
    listed = {
        word: description
        for word, description in vocabulary.listed.items()
        if not is_forgotten[vocabulary.require(word)]
    }
    model = replace(model, vocabulary=replace(vocabulary, synonyms=synonyms, listed=listed))
    merged_into = np.where(is_forgotten, -1, np.arange(len(is_forgotten)))
    return edited(model, Edit(judged.merged(merged_into), model.roster), threads)
