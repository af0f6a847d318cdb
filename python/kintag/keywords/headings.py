"""What keyword lists call their branches, in English, German, French, Spanish, Italian and Dutch.

Any other parent is judged by its text, as a word is.
"""

import re
import unicodedata
from enum import Enum, auto


class Branch(Enum):
    """What a parent says of the words under it."""

    PEOPLE = auto()
    """They are names, unless they are plainly not: `People|Baby`."""
    ANIMALS_WITH_NAMES = auto()
    """They may be breeds or names: `Dogs|Beagle`, `Dogs|Rex`."""
    PLACES = auto()
    """They are places, unless they are plainly not: `Places|Beach`."""
    WITHIN_A_PLACE = auto()
    """They are places, however they read: `France|Orange`, `Towns|Bath`."""
    EVENTS = auto()
    """They are events, places or occasions: `Tom's 40th`, `Croatia`, `barbecue`."""
    DATES = auto()
    """They are times."""
    SUBJECTS = auto()
    """They are subjects, and the parent says nothing more: `What|Dog`."""
    OF_A_SUBJECT = auto()
    """They are subjects, which the parent helps to read: `Birds|Crane`."""


_HEADINGS = {
    Branch.PEOPLE: """people person persons who name names family friend friends relatives
        colleagues coworkers faces pet pets clients personen leute menschen wer namen familie
        freunde verwandte bekannte kollegen haustiere personnes gens qui noms famille amis proches
        collegues compagnie personas gente quien familia amigos mascotas persone chi famiglia amici
        mensen wie vrienden huisdieren""",
    Branch.ANIMALS_WITH_NAMES: """dog dogs cat cats horse horses hund hunde katze katzen pferd
        pferde chien chiens chat chats cheval chevaux perros gatos cani gatti honden katten""",
    Branch.PLACES: """place places where location locations geography geo venues world ort orte wo
        standort standorte geografie geographie welt lieu lieux ou endroits localisation monde
        lugar lugares donde luoghi dove plaatsen locaties waar""",
    Branch.WITHIN_A_PLACE: """town towns cities villages countries states regions counties stadte
        lander regionen villes pays ciudades paises citta paesi steden landen""",
    Branch.EVENTS: """event events occasions trip trips travel travels holidays vacation vacations
        when ereignis ereignisse anlass anlasse veranstaltungen reisen urlaub urlaube ferien wann
        evenement evenements voyages vacances quand eventos viajes eventi viaggi evenementen
        reizen vakanties""",
    Branch.DATES: """year years date dates decade decades jahr jahre datum annee annees anos fecha
        anno anni jaar jaren""",
    Branch.SUBJECTS: """subject subjects what things objects content keywords tags misc other type
        types generic genre style technique how was motiv motive dinge objekte inhalt themen art
        typ stil technik sonstiges sujet sujets quoi choses objets divers temas cosas soggetti
        onderwerpen""",
}
_BRANCHES = {word: branch for branch, words in _HEADINGS.items() for word in words.split()}

# Such a word says something of a person that no photo shows, and that a wrong guess would insult.
_SENSITIVE = """african arab asian caucasian hispanic latino latina gypsy jew jews jewish muslim
    muslims christian christians catholic hindu sikh buddhist atheist gay lesbian transgender
    disabled autistic obese pregnant sick cancer dementia asiatisch judisch jude muslimisch
    katholisch schwul behindert schwanger krank asiatique juif musulman catholique handicape
    enceinte malade"""
_OF_PEOPLE = frozenset({"black", "white", "brown", "indian", "chinese", "blind", "deaf"})
_PERSON_NOUNS = frozenset({"people", "person", "man", "men", "woman", "women", "child", "children"})


def branch_named(level: str) -> Branch | None:
    """What a heading such as `1. PEOPLE` or `Our pets` starts, if it is one."""
    words = _plain_words(level)
    if len(words) > 3:
        return None
    return next((_BRANCHES[word] for word in reversed(words) if word in _BRANCHES), None)


def is_sensitive(level: str, branch: Branch | None) -> bool:
    """Whether a word is about someone's ethnicity, religion, sexuality or health."""
    words = set(_plain_words(level))
    describes_people = branch is Branch.PEOPLE or bool(words & _PERSON_NOUNS)
    traits = set(_SENSITIVE.split())
    if describes_people:
        traits |= _OF_PEOPLE
    rest = words - _PERSON_NOUNS
    return bool(rest) and rest <= traits


def _plain_words(level: str) -> list[str]:
    unaccented = unicodedata.normalize("NFKD", level.lower()).encode("ascii", "ignore").decode()
    return re.findall("[a-z]+", unaccented)
