import re

import pytest

from kintag.collection.word_list import read_word_list
from kintag.errors import InputError, KintagWarning

pytestmark = pytest.mark.filterwarnings("error")


def read(tmp_path, text, encoding="utf-8", name="words.txt"):
    (tmp_path / name).write_bytes(text.encode(encoding))
    return read_word_list(tmp_path / name)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_word_may_have_a_description(tmp_path, encoding):
    text = "fog\r\n\r\nRex: a brown terrier: small\nMöwe\ta gull\n16:9\n"
    expected = {"fog": "", "Rex": "a brown terrier: small", "Möwe": "a gull", "16:9": ""}
    assert read(tmp_path, text, encoding) == (expected, {})


def test_lightrooms_export_gives_paths_and_the_synonyms_that_mean_one_word(tmp_path):
    text = (
        "[WHAT]\n\tDog\n\t\t{hound}\n\t\t{pet}\n\t\tTerrier\n\tCat\n\t\t{pet}\n\t\t{fog}\n"
        "\t{things}\nfog\n\t{mist}\n"
    )
    words, synonyms = read(tmp_path, text)
    assert list(words) == ["WHAT|Dog", "WHAT|Dog|Terrier", "WHAT|Cat", "fog"]
    leaves = {word.rpartition("|")[2]: word for word in list(words)[:3]}
    assert synonyms == {"hound": "WHAT|Dog", "mist": "fog"} | leaves


def test_a_shared_start_is_no_word_and_a_shared_last_level_no_synonym(tmp_path):
    text = "Job: Alpha\n\tParis\nJob: Beta\n\tparis\ta city\n"
    described = {"Job: Alpha": "", "Job: Alpha|Paris": "", "Job: Beta": ""}
    assert read(tmp_path, text) == (described | {"Job: Beta|paris": "a city"}, {})


def test_an_empty_list_is_refused(tmp_path):
    with pytest.raises(InputError, match="lists no word"):
        read(tmp_path, "\n[]\n")


def test_lightrooms_csv_means_what_its_text_does(tmp_path):
    table = (
        "Include On Export,Export Containing Keywords,Export Synonyms,Person Type Keyword,\r\n"
        'N,Y,Y,N,Where\r\nY,Y,Y,N,"\tBath: Avon"\r\n,,,,\t\t{Aquae Sulis}\r\nY,N,N,Y,Ida\r\n'
    )
    text = "[Where]\n\tBath: Avon\n\t\t{Aquae Sulis}\nIda\n"
    assert read(tmp_path, table, "utf-8-sig", "words.csv") == read(tmp_path, text)


@pytest.mark.parametrize("mark", ",;\t")
def test_a_table_has_words_and_may_have_descriptions(tmp_path, mark):
    text = 'Word/Description\nfog/\n/\nPet: Rex/"a terrier, brown"\n'.replace("/", mark)
    expected = {"fog": "", "Pet: Rex": "a terrier, brown"}
    assert read(tmp_path, text, name="words.csv").words == expected
    for top in ("", "Keywords\n"):
        column = read(tmp_path, f'{top}fog\n"Bath, Avon"\n', name="words.csv")
        assert list(column.words) == ["fog", "Bath, Avon"]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("words.txt", "fog, harbour, dog\n", "on one line"),
        ("words.txt", "fog\nbeach, dog\n", r"line 2 \(beach, dog\) may be several"),
        ("words.txt", "Sea\n\tfog; mist\n", r"line 2 \(fog; mist\) may be several"),
        ("words.csv", "fog,harbour\ndog,cat\n", "line 1 is not one word"),
        ("words.csv", "word,description\nRex,a terrier, brown\n", "line 2 is not one word"),
    ],
)
def test_words_side_by_side_are_refused(tmp_path, name, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text, name=name)


OPTIONS = "Include On Export,Export Containing Keywords,Export Synonyms,Person Type Keyword,\n"


def test_a_colon_is_part_of_a_name_in_a_list_with_levels_and_in_lightrooms_csv(tmp_path):
    words = read(tmp_path, "Shows\n\tMoths: The Return\nRex\ta terrier\n").words
    assert words == {"Shows": "", "Shows|Moths: The Return": "", "Rex": "a terrier"}
    table = f"{OPTIONS}Y,Y,Y,N,Moths: The Return\n"
    assert read(tmp_path, table, name="w.csv").words == {"Moths: The Return": ""}


@pytest.mark.parametrize("step", ["\t", "  ", "    ", "\u3000"])
@pytest.mark.parametrize("ending", ["", ",", ",,"])
@pytest.mark.parametrize("header", [OPTIONS, "", None], ids=["csv", "bare csv", "text"])
def test_a_tree_is_the_same_however_it_was_saved(tmp_path, step, ending, header):
    lines = ["[Places]", ">Wales", ">>Gower", ">>>{Gwyr}", ">[Home]", ">>{house}", "[Ida]"]
    lines = [line.replace(">", step) + ending for line in lines]
    if header is None:
        found = read(tmp_path, "\n".join(lines))
    else:
        rows = [f"{'N' if '[' in line else 'Y'},Y,Y,N,{line}\n" for line in lines]
        found = read(tmp_path, header + re.sub(r"[][]", "", "".join(rows)), name="w.csv")
    assert list(found.words) == ["Places|Wales", "Places|Wales|Gower", "Places|Home", "Ida"]
    assert (found.synonyms["Gwyr"], found.synonyms["house"]) == (
        "Places|Wales|Gower",
        "Places|Home",
    )


def test_a_level_that_depends_on_the_width_of_a_tab_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"line 4 \(Gower\) and line 3 .* mix tabs and spaces"):
        read(tmp_path, "Places\n\tWales\n\t\tLleyn\n        Gower\n")


@pytest.mark.parametrize(
    ("odd", "clean", "remark"),
    [
        ("\t{Quercus", "\t{Quercus}", "is read as {Quercus}"),
        ("\tQuercus}", "\t{Quercus}", "is read as {Quercus}"),
        ("[Birds\n\twren", "[Birds]\n\twren", r"is read as \[Birds\]"),
        (" ash", "ash", "starts with a single space"),
        ("{Quercus}", "", "is left out"),
        ("Smith, John", "Smith, John\ta man", "is read as one word"),
    ],
)
def test_an_odd_line_is_named(tmp_path, odd, clean, remark):
    expected = read(tmp_path, f"oak\n{clean}\n[2019] 1,000 miles\n")
    with pytest.warns(KintagWarning, match=f"line 2 .* {remark}"):
        found = read(tmp_path, f"oak\n{odd}\n[2019] 1,000 miles\n")
    assert (list(found.words), found.synonyms) == (list(expected.words), expected.synonyms)


def test_a_column_added_to_lightrooms_csv_is_no_part_of_the_names(tmp_path):
    table = f"{OPTIONS.strip()},note\nY,Y,Y,N,old\xa0town,checked\n"
    assert read(tmp_path, table, name="w.csv").words == {"old town": ""}
