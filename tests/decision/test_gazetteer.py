"""Which place a keyword means."""

import pytest

from kintag.decision.places.gazetteer import PlaceLevel, gazetteer
from kintag.decision.places.lookup import find_place, find_places


@pytest.mark.parametrize(
    ("word", "level", "within"),
    [
        ("Paris", PlaceLevel.TOWN, "FR"),
        ("Places|Europe|France|Paris", PlaceLevel.TOWN, "FR"),
        ("USA|Texas|Paris", PlaceLevel.TOWN, "Texas"),
        ("Paris, Texas", PlaceLevel.TOWN, "Texas"),
        ("Places|Paris (TX)", PlaceLevel.TOWN, "Texas"),
        ("Orte|Frankreich|PARIS", PlaceLevel.TOWN, "FR"),
        ("Places|UK|South West|Bristol", PlaceLevel.TOWN, "England"),
        ("Places|UK|Somerset|Bath", PlaceLevel.TOWN, "England"),
        ("Holiday|zurich", PlaceLevel.TOWN, "CH"),
        ("Tromso", PlaceLevel.TOWN, "NO"),
        ("Saint Ives, Cornwall", PlaceLevel.TOWN, "Cornwall"),
        ("Cologne", PlaceLevel.TOWN, "DE"),
        ("Geneva", PlaceLevel.TOWN, "CH"),
        ("Frankfurt", PlaceLevel.TOWN, "Hesse"),
        ("Spain|Madrid", PlaceLevel.TOWN, "ES"),
        ("London|Richmond", PlaceLevel.TOWN, "Greater London"),
        ("USA|New York|New York", PlaceLevel.TOWN, "New York City"),
        ("Washington, D.C.", PlaceLevel.TOWN, "District of Columbia"),
        ("Cornwall", PlaceLevel.COUNTY, "GB"),
        ("Ireland|Meath", PlaceLevel.COUNTY, "IE"),
        ("USA|New York", PlaceLevel.REGION, "US"),
        ("USA|Georgia", PlaceLevel.REGION, "US"),
        ("Scotland", PlaceLevel.REGION, "GB"),
        ("Europe|Turkey", PlaceLevel.COUNTRY, "TR"),
        ("Georgia", PlaceLevel.COUNTRY, "GE"),
        ("USA|Puerto Rico", PlaceLevel.COUNTRY, "PR"),
        ("Luxembourg", PlaceLevel.COUNTRY, "LU"),
        ("U.S.A.", PlaceLevel.COUNTRY, "US"),
        ("The Netherlands", PlaceLevel.COUNTRY, "NL"),
        ("Holland", PlaceLevel.COUNTRY, "NL"),
        ("Places|Europe", PlaceLevel.CONTINENT, "Europe"),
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
