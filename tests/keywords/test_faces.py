"""The name of a face is a keyword that the photo has, and says nothing of its other words."""

import json
import re

import pytest

from collection_support import AWKWARD, by_id, exiftool, packet, photo, snapshot, tags
from kintag import Annotator, read_collection
from kintag.collection import existing_keywords
from kintag.errors import InputError
from kintag.output.writing import KeywordWriter
from kintag.words import MaybeMisread
from review_client import Review
from review_support import draw_folder

ANNA = "People|Family|Anna"
NAMESPACES = (
    'xmlns:mwg-rs="http://www.metadataworkinggroup.com/schemas/regions/" '
    'xmlns:stArea="http://ns.adobe.com/xmp/sType/Area#"'
)


def regions(*names, kind="Face"):
    """With their fields as attributes, as Adobe's and Exiv2's libraries write them."""
    items = "".join(
        f'<rdf:li><rdf:Description mwg-rs:Name="{name}" mwg-rs:Type="{kind}">'
        '<mwg-rs:Area stArea:x="0.5" stArea:y="0.4" stArea:w="0.1" stArea:h="0.2"/>'
        "</rdf:Description></rdf:li>"
        for name in names
    )
    return (
        f'<mwg-rs:Regions {NAMESPACES} rdf:parseType="Resource"><mwg-rs:RegionList>'
        f"<rdf:Bag>{items}</rdf:Bag></mwg-rs:RegionList></mwg-rs:Regions>"
    )


def with_faces(path, *names, **lists):
    return photo(path, xmp=packet(regions(*names), **lists))


def sidecar(path):
    return path.with_name(f"{path.name}.xmp")


AREA = "Area={X=0.5,Y=0.4,W=0.1,H=0.2,Unit=normalized}"
BY_EXIFTOOL = {
    "mwg": [
        f"-RegionInfo={{RegionList=[{{{AREA},Name=Zoë,Type=Face}},{{{AREA},Type=Face}},"
        f"{{{AREA},Name=Rex,Type=Pet}},{{{AREA},Name=Centre,Type=Focus}}]}}"
    ],
    "microsoft": [
        "-RegionInfoMP={Regions=[{PersonDisplayName=Zoë,Rectangle=0.1|, 0.1|, 0.2|, 0.2},"
        "{Rectangle=0.5|, 0.1|, 0.2|, 0.2},{PersonDisplayName=Rex}]}"
    ],
    "iptc": ["-PersonInImage=Zoë", "-PersonInImage=Rex"],
}


@pytest.mark.parametrize("standard", BY_EXIFTOOL)
def test_each_standard_is_read_as_exiftool_writes_it(tmp_path, need_program, standard):
    need_program("exiftool")
    paths = [photo(tmp_path / name) for name in ("a.jpg", "b.png", "c.tif", "d.nef", "e.jpg")]
    exiftool(*BY_EXIFTOOL[standard], *paths[:3], tmp_path / "d.xmp")
    exiftool(*BY_EXIFTOOL[standard], "-api", "Compact=Shorthand", paths[4])
    collection = read_collection(tmp_path)
    assert collection.keywords == [["Zoë", "Rex"]] * 5
    assert collection.partial == set(paths)
    assert sorted(collection.faces.words) == ["Rex", "Zoë"]


def test_placeholders_and_regions_of_other_things_name_nobody(tmp_path):
    names = ["", " ", "Unknown", "unconfirmed", "Ignored", "Unbekannt", "ffffffffffffffff"]
    assert existing_keywords(with_faces(tmp_path / "a.jpg", *names)) == []
    barcode = photo(tmp_path / "b.jpg", xmp=packet(regions("Ticket", kind="BarCode")))
    assert existing_keywords(barcode) == []


def test_names_stay_text_and_are_never_split(tmp_path):
    names = [*AWKWARD, "a;b"]
    path = with_faces(
        tmp_path / "a.jpg", *(it.replace("&", "&amp;").replace("<", "&lt;") for it in names)
    )
    assert existing_keywords(path) == names
    assert read_collection(tmp_path, separator=",").keywords == [names]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda xmp: xmp.replace(NAMESPACES.encode(), b""),
        lambda xmp: xmp.replace(b"mwg-rs", b"ns1"),
        lambda xmp: xmp.decode().encode("utf-16"),
    ],
    ids=["undeclared prefix", "other prefix", "utf-16"],
)
def test_other_spellings_of_the_xmp_give_the_same_names(tmp_path, spoil):
    path = photo(tmp_path / "a.jpg")
    sidecar(path).write_bytes(spoil(packet(regions("Anna"))))
    assert existing_keywords(path) == ["Anna"]


def test_a_name_is_sure_beside_text_in_a_guessed_encoding(tmp_path):
    path = with_faces(tmp_path / "a.jpg", "Søren")
    path.with_suffix(".txt").write_bytes("sky, fjære".encode("cp1252"))
    for words in (existing_keywords(path), read_collection(tmp_path).words):
        assert [word for word in words if not isinstance(word, MaybeMisread)] == ["sky", "Søren"]


def test_broken_xmp_matters_only_if_it_may_name_a_face(tmp_path):
    broken = packet(regions("Anna"))[:-40]
    with pytest.raises(InputError, match=r"a\.jpg: its XMP cannot be read"):
        existing_keywords(photo(tmp_path / "a.jpg", xmp=broken))
    unnamed = broken.replace(b'mwg-rs:Name="Anna"', b"")
    assert existing_keywords(photo(tmp_path / "b.jpg", xmp=unnamed)) == []


def test_only_a_keyword_that_names_no_face_makes_a_photo_whole(tmp_path):
    bare = with_faces(tmp_path / "bare.jpg", "anna")
    both = with_faces(tmp_path / "both.jpg", "Anna", flat=ANNA.split("|"), paths=[ANNA])
    whole = with_faces(tmp_path / "whole.jpg", "Anna", "Ben", flat=["beach"])
    collection = read_collection(tmp_path)
    assert collection.keywords == [[ANNA], [ANNA], ["beach", ANNA, "Ben"]]
    assert collection.partial == {bare, both}
    assert collection.yeses == {whole: [ANNA, "Ben"]}
    assert collection.faces.words == ("Ben", ANNA)


def test_a_name_that_fits_two_keywords_or_is_one_itself_stays_as_it_is(tmp_path):
    photo(tmp_path / "a.jpg", xmp=packet(paths=[ANNA, "Friends|Anna", "Birds|Robin"]))
    with_faces(tmp_path / "b.jpg", "Anna")
    with_faces(tmp_path / "c.jpg", "Robin", flat=["Robin"])
    assert read_collection(tmp_path).keywords[1:] == [["Anna"], ["Robin"]]


def test_a_face_is_a_name_and_joins_no_subject(tmp_path):
    photo(tmp_path / "a.jpg", xmp=packet(paths=["Birds|Robin"]))
    with_faces(tmp_path / "b.jpg", "Robin")
    photo(tmp_path / "c.jpg", xmp=packet(flat=["beach"]))
    kinds = Annotator().fit(read_collection(tmp_path)).kinds
    assert kinds == {"beach": "subject", "Birds|Robin": "subject", "Robin": "name"}


def test_folders_do_not_stand_in_for_keywords_where_faces_are_named(tmp_path):
    with_faces(tmp_path / "2019/a.jpg", "Anna")
    photo(tmp_path / "2020/b.jpg")
    assert by_id(read_collection(tmp_path)) == {"2019/a.jpg": ["Anna"]}


@pytest.mark.parametrize("target", ["xmp", "embed", "txt"])
def test_a_name_is_not_written_again_and_undo_leaves_it(tmp_path, write, undo, target):
    path = with_faces(tmp_path / "a.jpg", "Anna")
    assert write(target, path, ["Anna", ANNA, "sky"]) == ["sky"]
    assert existing_keywords(path) == ["Anna"]
    assert undo(path) == ["sky"]
    assert existing_keywords(path, confirmed=True) == ["Anna"]
    assert list(snapshot(tmp_path)) == ["a.jpg"]


def test_a_face_that_is_a_keyword_does_not_hold_back_its_namesake(tmp_path, write):
    path = with_faces(tmp_path / "a.jpg", "Rose", paths=["People|Rose"])
    assert write("xmp", path, ["Rose", "Flowers|Rose"]) == ["Flowers|Rose"]


@pytest.mark.parametrize("verdict", [False, None])
def test_a_name_cannot_be_rejected(tmp_path, verdict):
    path = with_faces(tmp_path / "a.jpg", "Anna", paths=[ANNA])
    before = snapshot(tmp_path)
    [problem] = KeywordWriter("xmp").decide(path, {ANNA: verdict}).problems
    assert f'"{ANNA}" is the name of a face' in problem
    assert snapshot(tmp_path) == before


def test_a_sidecar_that_kintag_made_does_not_keep_an_old_name(tmp_path, write):
    path = with_faces(tmp_path / "a.jpg", "Anna")
    write("xmp", path, ["sky"])
    with_faces(path, "Annie")
    assert existing_keywords(path) == ["Annie"]
    photo(path)  # Stripped, so that the sidecar has the only copy.
    assert existing_keywords(path) == ["Anna"]


@pytest.mark.parametrize("standard", ["microsoft", "iptc"])
def test_a_copy_of_a_guess_without_an_area_stays_a_guess(tmp_path, write, need_program, standard):
    need_program("exiftool")
    path = photo(tmp_path / "a.jpg")
    write("xmp", path, ["Pets|Rex"])
    exiftool(*BY_EXIFTOOL[standard], sidecar(path))
    assert existing_keywords(path) == ["Zoë"]
    assert KeywordWriter("xmp").decide(path, {"Pets|Rex": False}).problems == []
    assert existing_keywords(path, confirmed=True) == ["Zoë"]
    exiftool(*BY_EXIFTOOL["mwg"], sidecar(path))
    assert existing_keywords(path) == ["Zoë", "Rex"]
    assert len(tags(sidecar(path))["XMP-mwg-rs:RegionInfo"]["RegionList"]) == 4


@pytest.fixture
def archive(tmp_path):
    """Eight photos with keywords, which all include Anna, and then one with only her face."""
    folder = tmp_path / "archive"
    truth = draw_folder(folder, range(9))
    *tagged, last = sorted(folder.iterdir())
    for path, words in zip(tagged, truth, strict=False):
        sidecar(path).write_bytes(packet(paths=[*words, ANNA]))
    sidecar(last).write_bytes(packet(regions("Anna")))
    return folder


def test_a_name_joins_the_word_that_a_model_has(archive, tmp_path):
    annotator = Annotator("default").fit(read_collection(archive))
    with_faces(tmp_path / "new/a.jpg", "Anna", "Ben")
    annotator.add(read_collection(tmp_path / "new"))
    assert "Anna" not in annotator.words
    row = annotator.ids.index("a.jpg")
    assert sorted(annotator.model.words_of(row)) == ["Ben", ANNA]
    assert not annotator.model.scorer_with_photos("add").judged.is_whole[row]


def test_exclude_keeps_names_out(archive):
    with_faces(archive / "z.jpg", "Ben")
    words = Annotator("default", exclude=["People|*", "Ben"]).fit(read_collection(archive)).words
    assert words
    assert not {"Anna", ANNA, "Ben"} & set(words)


@pytest.mark.parametrize("option", ["--only-untagged", "--complete"])
def test_a_photo_with_only_faces_gets_other_words(archive, tmp_path, run, option):
    model = tmp_path / "model.kintag"
    Annotator("default", method="patsi").fit(read_collection(archive)).save(model)
    last = archive / "0008.jpg"
    assert ANNA in next(iter(Annotator.load(model).annotate([last], top=20))).keywords
    outcome = run("annotate", model, last, option, "--top", "20", "--format", "jsonl")
    words = json.loads(outcome.out)["keywords"]
    assert words
    assert ANNA not in words


def test_a_report_shows_a_name_as_the_photos_own(archive, run):
    (archive / "0008.jpg").rename(last := archive.parent / "a.jpg")
    (archive / "0008.jpg.xmp").rename(sidecar(last))
    model = archive.parent / "my.kintag"
    report = archive.parent / "report.html"
    Annotator("default", method="patsi").fit(read_collection(archive)).save(model)
    assert run("report", model, last, "--top", "20", "-o", report).status == 0
    card = json.loads(re.search(r'json" class="photo">(.*)</script>', report.read_text())[1])
    assert card["own"] == [ANNA]
    assert card["suggestions"]
    assert ANNA not in [suggestion["word"] for suggestion in card["suggestions"]]


def test_the_page_neither_offers_nor_rejects_a_name(archive):
    before = snapshot(archive)
    with Review(archive, "--features", "default") as review:
        review.encoded()
        counts = {it["word"]: it["confirmed"] for it in review.get("words")["words"]}
        assert counts[ANNA] == 9
        assert "Anna" not in counts
        [problem] = review.decide([8], ANNA, "rejected")["problems"]
        assert '"Anna" is the name of a face' in problem
        assert review.decide([8], ANNA) | {"step": 0} == {"step": 0, "photos": 0, "problems": []}
        step = review.decide([8], "sky")
        assert review.post("take-back", step=step["step"]) == {"photos": 1, "problems": []}
    assert snapshot(archive) == before


def test_the_page_offers_neither_of_two_words_that_a_face_could_mean(archive):
    namesake = "People|Friends|Anna"
    with Review(archive, "--features", "default") as review:
        review.encoded().decide([0], namesake)
    with Review(archive, "--features", "default") as review:
        review.encoded()
        for word in (ANNA, namesake):
            offered = review.get("word/candidates", word=word)["photos"]
            assert 8 not in offered
        assert 1 in offered
