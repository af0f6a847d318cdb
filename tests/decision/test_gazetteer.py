"""Which place a keyword means."""

import pytest

from kintag.decision.places.gazetteer import Level, gazetteer
from kintag.decision.places.lookup import find_place, find_places


@pytest.mark.parametrize(
    ("word", "level", "within"),
    [
        ("Paris", Level.TOWN, "FR"),
        ("Places|Europe|France|Paris", Level.TOWN, "FR"),
        ("USA|Texas|Paris", Level.TOWN, "Texas"),
        ("Paris, Texas", Level.TOWN, "Texas"),
        ("Places|Paris (TX)", Level.TOWN, "Texas"),
        ("Orte|Frankreich|PARIS", Level.TOWN, "FR"),
        ("Places|UK|South West|Bristol", Level.TOWN, "England"),
        ("Places|UK|Somerset|Bath", Level.TOWN, "England"),
        ("Holiday|zurich", Level.TOWN, "CH"),
        ("Tromso", Level.TOWN, "NO"),
        ("Saint Ives, Cornwall", Level.TOWN, "Cornwall"),
        ("Cologne", Level.TOWN, "DE"),
        ("Geneva", Level.TOWN, "CH"),
        ("Frankfurt", Level.TOWN, "Hesse"),
        ("Spain|Madrid", Level.TOWN, "ES"),
        ("London|Richmond", Level.TOWN, "Greater London"),
        ("USA|New York|New York", Level.TOWN, "New York City"),
        ("Washington, D.C.", Level.TOWN, "District of Columbia"),
        ("Cornwall", Level.COUNTY, "GB"),
        ("Ireland|Meath", Level.COUNTY, "IE"),
        ("USA|New York", Level.REGION, "US"),
        ("USA|Georgia", Level.REGION, "US"),
        ("Scotland", Level.REGION, "GB"),
        ("Europe|Turkey", Level.COUNTRY, "TR"),
        ("Georgia", Level.COUNTRY, "GE"),
        ("USA|Puerto Rico", Level.COUNTRY, "PR"),
        ("Luxembourg", Level.COUNTRY, "LU"),
        ("U.S.A.", Level.COUNTRY, "US"),
        ("The Netherlands", Level.COUNTRY, "NL"),
        ("Holland", Level.COUNTRY, "NL"),
        ("Places|Europe", Level.CONTINENT, "Europe"),
    ],
)
def test_a_word_means(word, level, within):
    place = find_place(word)
    assert (place.level, within in place.path) == (level, True)


@pytest.mark.parametrize(
    "word", ["", "4", "Places|", "Grandma's farm", "Japan|Paris", "Paris|Louvre"]
)
def test_a_word_means_no_place(word):
    assert find_place(word) is None


def test_children_settle_their_parent():
    words = ["Georgia", "Georgia|Atlanta", "Valencia", "Valencia|Benidorm"]
    georgia, _, valencia, _ = find_places(words)
    assert (georgia.path[1:], valencia.path[1:]) == (("US", "Georgia"), ("ES", "Valencia"))


def test_every_town_is_on_a_continent():
    assert {town.path[1] for town in gazetteer().towns if not town.path[0]} == set()
