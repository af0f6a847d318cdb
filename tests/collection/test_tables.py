"""Tables as people save them give the words of a clean one, or an error that names the remedy."""

import json
import unicodedata

import openpyxl
import pytest

from collection_support import AWKWARD, by_id, photo, photos
from kintag import read_collection
from kintag.collection import existing_keywords
from kintag.errors import InputError, KintagWarning
from kintag.words import MaybeMisread

CLEAN = "file_name,keywords\np/a.jpg,sky;München\np/é b.jpg,sea\np/c.jpg,\n"
WORDS = {"p/a.jpg": ["sky", "München"], "p/é b.jpg": ["sea"]}


@pytest.fixture
def read(tmp_path):
    photos(tmp_path, "p/a.jpg", "p/é b.jpg", "p/c.jpg")

    def read(content, name="t.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_collection(tmp_path / name, **options)

    return read


def surely_spelled(words):
    return [word for word in words if not isinstance(word, MaybeMisread)]


def table(header, *rows):
    names = ["p/a.jpg", "p/é b.jpg"]
    return "\n".join([header, *(row.format(*names) for row in rows)])


SAME_AS_CLEAN = {
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "cp1252": CLEAN.encode("cp1252"),
    "decomposed": unicodedata.normalize("NFD", CLEAN),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "backslashes": CLEAN.replace("/", "\\"),
    "case of paths": CLEAN.replace("p/a.jpg", "P/A.JPG"),
    "no extensions": CLEAN.replace(".jpg", ""),
    "no header": CLEAN.partition("\n")[2],
    "titles": "My photos\n,\nFile,export.csv\nCover,cover.jpg\n\n" + CLEAN,
    "blank rows and totals": CLEAN.replace("\n", "\n,\n  \n") + "Total,3\n",
    "sections": CLEAN.replace("p/", "Summer 2004\np/"),
    "last without extension": CLEAN.replace("b.jpg", "b").replace("p/c.jpg,\n", ""),
    "joined end to end": CLEAN + CLEAN,
    "semicolons": table("sep=;\nDatei;Stichwörter", '{0};"sky;München"', "{1};sea"),
    "semicolons unquoted": table("File Name;TAGS", "{0};sky;München", "{1};sea"),
    "commas": table("image,labels", '{0}, "sky, München" ', "{1}, sea"),
    "commas unquoted": table("image,labels", "{0},sky,München", "{1},sea"),
    "wide commas": table("image,labels", "{0},sky\u3001München", "{1},sea"),
    "line breaks": table("image,labels", '{0},"sky\nMünchen"', "{1},sea"),
    "other columns": table(",id,tags,ok,path,", "0,7,sky;München,1,{0},", "1,9,sea,0,{1},"),
    "pandas lists": table("file,tags", "{0},\"['sky', 'München']\"", "{1},['sea']"),
    "numbered": table("file,Keyword 1,Keyword 2", "{0},sky,München", "{1},sea"),
    "folder column": table("folder,file,tags", "p,a.jpg,sky;München", "p,é b.jpg,sea"),
    "row per word": table("photo,label", "{0},sky", "{1},sea", "{0},München"),
    "column per word": table("file,sky,München,sea,note", "{0},1,1,0,ok", "{1},0,0,1,"),
    "other flags": table("file,sky,München,sea", "{0},x,TRUE,", "{1},0.0,no,1E+00"),
    "slips": table("file,tags", "{0},sky;München;sky.", "{1},sea;\uff53\uff45\uff41"),
    "two spellings": table("file,tags", "{0},sky", "{1},sea", "./p/../{0},München"),
}


@pytest.mark.parametrize("form", SAME_AS_CLEAN)
def test_a_table_as_people_save_it(read, form):
    collection = read(SAME_AS_CLEAN[form])
    assert by_id(collection) == WORDS
    assert collection.missing == []


def test_it_counts_what_it_found(read, tmp_path):
    with pytest.warns(KintagWarning, match=r"1 missing photo: .*gone\.jpg"):
        collection = read(CLEAN + "gone.jpg,lost\n")
    assert collection.images == [tmp_path / name for name in WORDS]
    assert collection.untagged == [tmp_path / "p/c.jpg"]
    assert collection.words == ["München", "sea", "sky"]
    assert collection.summary() == "2 tagged photos, 3 words, 1 untagged, 1 missing"


def test_a_word_is_shown_in_its_commonest_spelling(read):
    rows = "file,tags\np/a.jpg,Sky;Mu\u0308nchen\np/é b.jpg,sky ;München\np/c.jpg,sky;Jr.\n"
    assert read(rows).keywords == [["sky", "München"], ["sky", "München"], ["sky", "Jr."]]


@pytest.mark.parametrize("word", ["€5", "👨\u200d🔧 ✅", "é", "Straße", "à la mer", "España"])
def test_little_text_is_not_taken_for_another_encoding(read, tmp_path, word):
    for encoding in ["utf-8", "utf-16", *([] if word[0] in "€👨" else ["cp1252"])]:
        assert read(f"file,tags\np/a.jpg,{word}\n".encode(encoding)).keywords == [[word]]
        (tmp_path / "p/c.txt").write_text(word, encoding)
        assert existing_keywords(tmp_path / "p/c.jpg") == [word]


@pytest.mark.parametrize("word", ["forêt", "crème brûlée", "São João", "Ærø", "l\u2019été", "Noël"])
def test_windows_1252_is_read_and_named(read, word):
    content = f"file,tags\np/a.jpg,{word}\n".encode("cp1252")
    collection = read(content)
    assert collection.keywords == [[word]]
    assert collection.summary().endswith("text read as Windows-1252")
    assert surely_spelled([*collection.words, *collection.keywords[0]]) == []
    assert surely_spelled(read(content, encoding="cp1252").keywords[0]) == [word]


@pytest.mark.parametrize("word", ["café", "Größe", "Äpfel", "Kraków", "École", "Öl", "Übung"])
@pytest.mark.parametrize("encoding", ["cp1250", "cp1252", "cp1254", "cp1257"])
def test_a_word_that_the_code_pages_share_is_in_no_doubt(read, word, encoding):
    collection = read(f"file,tags\np/a.jpg,{word}\n".encode(encoding))
    assert surely_spelled(collection.keywords[0]) == [word]
    assert collection.summary().endswith("text read as Windows-1252")


@pytest.mark.parametrize(("encoding", "word"), [("cp1250", "moře"), ("mac_roman", "München")])
def test_a_named_encoding_wins(read, encoding, word):
    collection = read(f"file,tags\np/a.jpg,{word}\n".encode(encoding), encoding=encoding)
    assert collection.keywords == [[word]]
    assert collection.summary().endswith(f"text read as {encoding}")


@pytest.mark.parametrize(
    ("content", "message", "options", "words"),
    [
        (
            table("file,tags", '{0},"Smith, John"', "{1},sea"),
            "line 2: 'Smith, John' may be one keyword or several; pass --separator",
            {"separator": ";"},
            [["Smith, John"], ["sea"]],
        ),
        (
            table("file,tags", "{0},sky;sea", '{1},"sea, sky"'),
            "line 3: .* --separator",
            {"separator": ","},
            [["sky;sea"], ["sea", "sky"]],
        ),
        (
            table("file,animal,place", "{0},cat,Paris"),
            "'animal', 'place' holds the keywords; pass --keyword-column",
            {"keyword_column": ["Place", "animal"]},
            [["Paris", "cat"]],
        ),
        (
            table("before,after,tags", "{0},{1},sky", "{0},p/c.jpg,sea"),
            "pass --file-column",
            {"file_column": "after"},
            [["sky"], ["sea"]],
        ),
        (
            table("file,tags", '{0},"sky, sea"', '{1},"sand, dune"', "p/c.jpg,cat;dog"),
            "line 2: .* --separator ','",
            {"separator": ","},
            [["sky", "sea"], ["sand", "dune"], ["cat;dog"]],
        ),
        (
            table("Datei,Schlagworte", '{0},"sky, sea"', '{1},"sand, dune"', '{0},"sky, sea"'),
            "line 2: .* --separator ','",
            {"separator": ","},
            [["sky", "sea"], ["sand", "dune"]],
        ),
        *(
            (
                table("file,tags", "{0},sky+sea", "{1},sea+sand", "p/c.jpg,sand+sky").replace(
                    "+", mark
                ),
                f"line 2: .* --separator '[{mark}]'",
                {"separator": mark},
                [["sky", "sea"], ["sea", "sand"], ["sand", "sky"]],
            )
            for mark in "| "
        ),
        *(
            (
                f"file,tags\np/a.jpg,{word}\n".encode(encoding),
                "pass --encoding",
                {"encoding": encoding},
                [[word]],
            )
            for encoding, word in [
                ("cp1251", "зимний лес"),
                ("gbk", "天空"),
                ("utf-16-le", "лес"),
            ]
        ),
    ],
)
def test_an_ambiguity_names_the_option_that_settles_it(read, content, message, options, words):
    with pytest.raises(InputError, match=message):
        read(content)
    assert read(content, **options).keywords == words


@pytest.mark.parametrize(
    "rows", [["file,tags", '{0},"Smith, John;sky"'], ["file,tag", '{0},"Smith, John"', "{0},sky"]]
)
def test_a_comma_stays_in_a_word_where_the_table_shows_that_it_does(read, rows):
    assert read(table(*rows)).keywords == [["Smith, John", "sky"]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "lists no photos"),
        ("file_name\np/a.jpg", "no column of keywords"),
        (table("file,tags", '{0},"sky', "{1},sea"), "line 2 is not valid CSV"),
        (table("file,tags,year", "{0},sky,sea,2004"), "line 2 has more cells than the header"),
        (table("file,tags", "{0},sky", ",sea"), "line 3 has keywords but no file name"),
        (table("file,tags", "{0},#NAME?"), "line 2 has the spreadsheet error #NAME?"),
        (table("file,tags", '{0},"[0, 1, 0]"'), "line 2 has a list of 0 and 1"),
        (table("file,sky,sea", "{0},1,0", "{1},0,maybe"), "line 3 has 'maybe' in the column 'sea'"),
        ("p/a.jpg,sky,2004\np/c.jpg,sea,2006", "has no header"),
        ("file,tags\nelsewhere/a.jpg,sky", "none of its photos exists.*--photo-folder"),
        (f"file,tags\n{'x' * 5000}.jpg,sky", "none of its photos exists"),
        ("file" + ",word" * 20_000, "limit of 20,000 columns"),
    ],
    ids=lambda value: value[:30],
)
def test_a_broken_table_gets_one_line(read, content, message):
    with pytest.raises(InputError, match=rf"^\S*t\.csv: .*{message}"):
        read(content)


@pytest.mark.parametrize(
    "prefix", ["C:\\Users\\ann\\Pictures\\", "/Volumes/old/", "file:///old/", ""]
)
def test_photo_folder_finds_a_collection_that_has_moved(read, tmp_path, prefix):
    photos(tmp_path / "moved", "2004/x.jpg", "2006/y.jpg", "z.jpg")
    rows = f"file,tags\n{prefix}2004/x.jpg,sky\n{prefix}2006/y.jpg,sea\n{prefix}2006/z.jpg,lost"
    with pytest.warns(KintagWarning, match="1 missing"):
        collection = read(rows, photo_folder=tmp_path / "moved")
    assert by_id(collection) == {"2004/x.jpg": ["sky"], "2006/y.jpg": ["sea"]}


def test_bare_names_are_found_at_any_depth_if_only_one_photo_has_them(read, tmp_path):
    assert read("file,tags\na.jpg,sky", photo_folder=tmp_path).ids == ["p/a.jpg"]
    photo(tmp_path / "q/a.jpg")
    with pytest.raises(InputError, match=r"'a\.jpg' could be .* or "):
        read("file,tags\na.jpg,sky", photo_folder=tmp_path)


def test_ids_do_not_tell_where_photos_outside_the_tables_folder_are(tmp_path):
    paths = photos(tmp_path / "private", "2004/IMG_0015.JPG", "2006/IMG_0015.JPG")
    (tmp_path / "lists").mkdir()
    (tmp_path / "lists/t.csv").write_text(
        f"file,tags\n{paths[0]},sky\n../private/2006/IMG_0015.JPG,sea"
    )
    assert read_collection(tmp_path / "lists/t.csv").ids == [
        "2004/IMG_0015.JPG",
        "2006/IMG_0015.JPG",
    ]


def test_workbooks(tmp_path, read):
    book = openpyxl.Workbook()
    book.active.append(["These are my notes", "on a.jpg and others"])
    sheet = book.create_sheet("Photos")
    for row in [[], ["Archive"], [None, "File", "Keyword"]]:
        sheet.append(row)
    for word in [2024, *AWKWARD[1:]]:
        sheet.append([None, "p\\a.jpg", word])
        if word == "=1+1":
            sheet.cell(sheet.max_row, 3).data_type = "s"
    book.save(tmp_path / "t.xlsx")
    assert by_id(read_collection(tmp_path / "t.xlsx")) == {"p/a.jpg": AWKWARD}

    book.create_sheet("More").append(["p/c.jpg", "sea"])
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(
        InputError, match="'Photos', 'More' all list photos; choose one with --sheet"
    ):
        read_collection(tmp_path / "t.xlsx")
    assert read_collection(tmp_path / "t.xlsx", sheet="More").keywords == [["sea"]]
    with pytest.raises(InputError, match="not a readable workbook"):
        read(CLEAN, "renamed.xlsx")


@pytest.mark.parametrize(
    "fields",
    [
        lambda words: {"keywords": words, "width": 16},
        lambda words: {"things": words},
        lambda words: {"text": ", ".join(words)},
        lambda words: {"objects": {"bbox": [[0, 0, 1, 1]], "category": words}},
        lambda words: {word: word in words for word in ["sky", "München", "sea"]},
    ],
)
def test_json_records(read, fields):
    records = [{"file_name": name, **fields(words)} for name, words in WORDS.items()]
    assert by_id(read("\n\n".join(map(json.dumps, records)), "t.jsonl")) == WORDS
    assert by_id(read(json.dumps(records, indent=1), "t.json")) == WORDS


def test_numbered_columns_of_flags_are_words(read):
    assert read(table("file,label1,label2", "{0},1,0", "{1},1,1")).words == ["label1", "label2"]


def test_a_word_in_brackets_is_not_a_list(read):
    assert read(table("file,tags", "{0},[1920]", "{1},sea")).keywords == [["[1920]"], ["sea"]]


@pytest.mark.parametrize("name", ["\0/a.jpg", "\ud800/../a.jpg", "p/a.jpg/b.jpg", "p"])
def test_a_name_that_no_file_can_have_is_missing(read, name):
    lines = [json.dumps({"file_name": each, "tags": ["sky"]}) for each in ("p/c.jpg", name)]
    with pytest.warns(KintagWarning, match="1 missing"):
        assert read("\n".join(lines), "t.jsonl").ids == ["p/c.jpg"]


def test_json_lists_are_taken_as_they_are(read):
    words = [*AWKWARD, "a;b", "c\\d", "it's"]
    assert read(json.dumps({"file_name": "p/a.jpg", "tags": words}), "t.jsonl").keywords == [words]


@pytest.mark.parametrize(
    ("last", "message"),
    [('{"file_na', "not valid JSON"), ("[" * 100_000, "nested too deeply"), ("7", "not a record")],
    ids=["cut", "deep", "number"],
)
def test_bad_json_names_its_line(read, last, message):
    with pytest.raises(InputError, match=f"line 2 is {message}"):
        read('{"file_name": "p/a.jpg", "tags": ["sky"]}\n' + last, "t.jsonl")


@pytest.mark.parametrize(
    "words", [["sea lion", "sea", "lion cub"], ["Places|Paris", "Places|Rome", "Places"]]
)
def test_phrases_and_hierarchies_that_share_a_part_stay_whole(read, words):
    rows = [f"{name},{word}" for name, word in zip(["{0}", "{1}", "p/c.jpg"], words, strict=True)]
    assert read(table("file,tags", *rows)).keywords == [[word] for word in words]


def test_commas_divide_words_in_each_of_several_named_columns(read):
    content = table("file,animals,place", '{0},"cat, dog",Paris')
    assert read(content, keyword_column=["animals", "place"]).keywords == [["cat", "dog", "Paris"]]


def test_joined_downloads_keep_their_own_folders(read, tmp_path):
    paths = photos(tmp_path, "2004/a.jpg", "2006/a.jpg")
    parts = [f"file_name,keywords,relative_to\na.jpg,{p.parent.name},{p.parent}\n" for p in paths]
    found = read("".join(parts))
    assert (found.images, found.keywords) == (paths, [["2004"], ["2006"]])


def test_nested_keywords_are_not_skipped_for_another_field(read):
    record = '{"file_name": "p/a.jpg", "camera": "Leica", "tags": [{"%s": "sky", "id": 3}]}'
    assert read(record % "name", "t.jsonl").keywords == [["sky"]]
    with pytest.raises(InputError, match="'tags' is nested"):
        read(record % "text", "t.jsonl")


def test_a_record_whose_list_of_scores_was_emptied_is_confirmed(read):
    record = '{"file_name": "p/a.jpg", "keywords": ["sky"], "scores": []}'
    assert read(record, "t.jsonl").keywords == [["sky"]]
