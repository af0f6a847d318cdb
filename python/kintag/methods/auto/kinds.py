"""What kind each word is taken for before any example, by its list, its parents and its text.

docs/methods/kinds.md has the rules in order, with examples.
"""

from collections.abc import Callable, Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from kintag.arrays import Floats
from kintag.data.kinds import Kind
from kintag.data.vocabulary import Vocabulary
from kintag.decision.constants import CONSTANTS
from kintag.decision.context.years import YEAR
from kintag.decision.places.gazetteer import Level
from kintag.decision.places.lookup import find_place
from kintag.keywords.headings import Branch, branch_named, is_sensitive
from kintag.keywords.spelling import levels
from kintag.methods.auto.word_classes import WordClass

Classify = Callable[[list[str]], Mapping[str, Floats]]
"""From texts to each one's scores for the `WordClass`es."""

_USUAL_KINDS = {
    Branch.PEOPLE: Kind.NAME,
    Branch.PLACES: Kind.PLACE,
    Branch.WITHIN_A_PLACE: Kind.PLACE,
    Branch.EVENTS: Kind.TIME,
    Branch.DATES: Kind.TIME,
}
# What a word is read as when there is no text tower.
_UNREAD = np.eye(len(WordClass), dtype=np.float32)[WordClass.COMMON_NOUN] / 4


class Belief(IntEnum):
    """When a word's text is believed to describe its photos. Model files hold these numbers.

    SigLIP has seen many dogs called `Biscuit`, so such a text picks out any dog a little. A word
    in doubt must therefore *prove* its text, by giving its examples a good chance.
    """

    NEVER = 0
    ONCE_PROVED = 1
    UNTIL_DISPROVED = 2
    ALWAYS = 3


class Presumption(NamedTuple):
    """What one word is taken for.

    Attributes:
        text: What SigLIP is to read for it, unless that is never believed.
        parent: The subject that it is a sort of, or "".
    """

    kind: Kind
    belief: Belief = Belief.NEVER
    text: str = ""
    parent: str = ""


def presume(
    vocabulary: Vocabulary, numbers: Sequence[int], classify: Classify | None
) -> list[Presumption]:
    """For each of these words. `classify` is None without a text tower."""
    words = [vocabulary.words[number] for number in numbers]
    parents = {level for word in words for level in levels(word)[:-1] if not branch_named(level)}
    scores = dict(classify(sorted(parents))) if classify else {}
    branches = [_branch_of(word, scores) for word in words]

    # The text tower is slow, and a list may have thousands of towns that need no reading.
    plain = [
        _plain_kind(number, it, vocabulary) for number, it in zip(numbers, branches, strict=True)
    ]
    if classify:
        unread = {levels(word)[-1] for word, kind in zip(words, plain, strict=True) if kind is None}
        scores.update(classify(sorted(unread - parents)))

    presumptions = []
    for number, word, branch, kind in zip(numbers, words, branches, plain, strict=True):
        is_sure = True
        if kind is None:
            kind, is_sure = _kind_by_text(word, branch, scores.get(levels(word)[-1]))
        presumptions.append(_with_text(number, kind, is_sure, branch, vocabulary))
    return presumptions


def as_subjects(vocabulary: Vocabulary, numbers: Sequence[int]) -> list[Presumption]:
    """For a search, in which someone asks for whatever looks like the Eiffel Tower."""
    return [
        Presumption(Kind.SUBJECT, Belief.ALWAYS, levels(vocabulary.words[it])[-1]) for it in numbers
    ]


def _branch_of(word: str, scores: Mapping[str, Floats]) -> Branch | None:
    """What a word's parents say of it, from the top level down."""
    branch = None
    for level in levels(word)[:-1]:
        named = branch_named(level)
        if branch is Branch.PEOPLE and named is not Branch.SUBJECTS:
            continue  # As in `Pets|Dogs|Rex`, or `People|Holidays|Anna`.
        if YEAR.search(level):
            branch = Branch.EVENTS
        elif named and not (branch is Branch.WITHIN_A_PLACE and " " in level):
            branch = named  # `United States` and `New World` are no headings.
        else:
            branch = _branch_by_text(branch, scores.get(level))
    return branch


def _branch_by_text(above: Branch | None, scores: Floats | None) -> Branch | None:
    """Under a parent that is no known heading."""
    if above in (Branch.PLACES, Branch.WITHIN_A_PLACE):
        return Branch.WITHIN_A_PLACE
    if above in (Branch.SUBJECTS, Branch.OF_A_SUBJECT, Branch.ANIMALS_WITH_NAMES):
        return Branch.OF_A_SUBJECT
    if scores is None or above is Branch.DATES:
        return above
    read_as = WordClass(int(scores.argmax()))
    if read_as is WordClass.PLACE_NAME:
        return Branch.WITHIN_A_PLACE
    if above is Branch.EVENTS or read_as is WordClass.OWN_EVENT:
        return Branch.EVENTS
    return Branch.OF_A_SUBJECT if read_as is WordClass.COMMON_NOUN else Branch.PEOPLE


def _plain_kind(number: int, branch: Branch | None, vocabulary: Vocabulary) -> Kind | None:
    """The kind of a word that need not be read."""
    word = vocabulary.words[number]
    last = levels(word)[-1]
    if (stated := vocabulary.stated_kind(word)) is not None:
        return stated
    if vocabulary.tree.has_children[number]:
        if heading := branch_named(last):
            return _USUAL_KINDS.get(heading, Kind.SUBJECT)
        if branch is Branch.PEOPLE:
            return Kind.NAME
    if branch is Branch.DATES or (YEAR.search(last) and branch is not Branch.OF_A_SUBJECT):
        return Kind.TIME
    if branch is Branch.OF_A_SUBJECT and last.islower():
        return Kind.SUBJECT
    if branch is Branch.WITHIN_A_PLACE and not last.islower() and find_place(word):
        return Kind.PLACE
    return None


def _kind_by_text(word: str, branch: Branch | None, scores: Floats | None) -> tuple[Kind, bool]:
    """The likeliest kind, and whether it is beyond doubt."""
    last = levels(word)[-1]
    common, person, name, place, event = _UNREAD if scores is None else scores
    support = np.array([common + person, name, place, event])

    # Few people write a name without a capital, unless they write everything so.
    lean = CONSTANTS.parent_bonus
    if last.islower() and scores is not None:
        lean /= 2
    if branch is Branch.PEOPLE:
        support[Kind.NAME] = support[Kind.NAME :].max() + lean
    elif branch is Branch.PLACES:
        support[Kind.PLACE] = support[Kind.NAME :].max() + lean / 2 + 1e-3
    elif branch is Branch.WITHIN_A_PLACE:
        support[Kind.PLACE] = support[Kind.NAME :].max() + lean
    elif branch is Branch.EVENTS:
        has_owner = " " in last  # As `Tom's party` has, which reads as a name.
        support[Kind.TIME] = max(name * has_owner, event) + lean / 2 + 1e-3
        if any(map(str.isdigit, last)):
            support[Kind.TIME] += lean
    elif branch is Branch.OF_A_SUBJECT:  # `Birds|Robin` is a subject, and `School|Anna` a name.
        support[Kind.SUBJECT] += lean
    elif branch is not None:
        support[Kind.SUBJECT] += lean / 2
    may_be_name = branch in (None, Branch.ANIMALS_WITH_NAMES) and not last.islower()
    if may_be_name:
        support[Kind.NAME] += CONSTANTS.capital_bonus
    elif branch is None:
        support[Kind.SUBJECT] += CONSTANTS.capital_bonus

    # Loading the gazetteer takes a second, so it is asked only about words that may be places.
    is_under_places = branch in (Branch.PLACES, Branch.WITHIN_A_PLACE)
    is_close = support[Kind.PLACE] > support.max() - CONSTANTS.gazetteer_margin
    if scores is None:
        is_close = not last.islower()
    may_be_place = is_under_places or (is_close and branch in (None, Branch.EVENTS))
    if may_be_place and _is_well_known_place(word):
        return Kind.PLACE, is_under_places or not last.islower()

    kind = Kind(int(support.argmax()))
    if kind is Kind.SUBJECT:
        return kind, not (may_be_name and name >= CONSTANTS.name_like_score)
    if kind is Kind.PLACE and branch is None and place < CONSTANTS.sure_lead:
        return Kind.NAME, False  # One example would spread a place over a whole town.
    lead = support[kind] - support[Kind.SUBJECT]
    return kind, branch in _USUAL_KINDS or bool(lead > CONSTANTS.sure_lead)


def _is_well_known_place(word: str) -> bool:
    """Nearly every English word is some hamlet's name."""
    place = find_place(word)
    return bool(
        place
        and (place.level <= Level.REGION or place.population >= CONSTANTS.known_town_population)
    )


def _with_text(
    number: int, kind: Kind, is_sure: bool, branch: Branch | None, vocabulary: Vocabulary
) -> Presumption:
    word = vocabulary.words[number]
    *above, last = levels(word)
    if description := vocabulary.description(word):
        return Presumption(kind, Belief.ALWAYS, description)
    if kind is not Kind.SUBJECT:
        return Presumption(kind) if is_sure else Presumption(kind, Belief.ONCE_PROVED, last)
    only_groups = vocabulary.tree.has_children[number] and branch_named(last) is Branch.SUBJECTS
    if only_groups or is_sensitive(last, branch):
        return Presumption(kind)
    has_telling_parent = branch in (Branch.OF_A_SUBJECT, Branch.ANIMALS_WITH_NAMES)
    belief = Belief.ALWAYS if is_sure else Belief.UNTIL_DISPROVED
    return Presumption(kind, belief, last, above[-1] if has_telling_parent else "")
