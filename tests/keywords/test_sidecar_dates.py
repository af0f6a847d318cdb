"""A new sidecar moves no photo in time, though Immich lets its dates replace all of the photo's."""

import json
import shutil

import pytest

from collection_support import exiftool, packet, photo, snapshot, tags

TAKEN = "-EXIF:DateTimeOriginal=1975:06:01 14:30:05"
POSITION = ["-GPSLatitude=33.9", "-GPSLatitudeRef=S", "-GPSLongitude=70.65", "-GPSLongitudeRef=W"]
# In the order in which Immich tries them, by ExifTool's names.
IMMICH_DATES = ["SubSecDateTimeOriginal", "SubSecCreateDate", "DateTimeOriginal", "CreateDate"]
IMMICH_DATES += ["DateTimeCreated", "GPSDateTime"]


@pytest.fixture(autouse=True)
def _exiftool(need_program):
    need_program("exiftool")


def date_in_immich(path):
    for file in (path.with_name(f"{path.name}.xmp"), path):
        if file.exists():
            [found] = json.loads(exiftool("-json", file))
            if dates := [found[name] for name in IMMICH_DATES if name in found]:
                return dates[0]
    return None


@pytest.mark.parametrize(
    "assignments",
    [
        [TAKEN, "-XMP:CreateDate=2021:03:04 10:00:00"],
        [TAKEN, "-OffsetTimeOriginal=+02:00", "-SubSecTimeOriginal=25", "-XMP:CreateDate=2021"],
        [TAKEN, "-XMP-exif:DateTimeOriginal=1975:06:01"],
        [TAKEN, "-XMP-exif:DateTimeOriginal=2021:03:04 10:00:00"],
        [TAKEN, "-XMP-photoshop:DateCreated=1975:06:01 00:00:00"],
        [TAKEN, *POSITION],
        [TAKEN, *POSITION, "-XMP-exif:GPSDateTime=1975:06:01 17:30:05Z"],
        ["-EXIF:CreateDate=2019:07:14 09:30:00", "-XMP-exif:GPSDateTime=2019:07:14 07:30:00Z"],
        [TAKEN, "-IPTC:DateCreated=1975:06:01"],
        ["-EXIF:CreateDate=2019:07:14 09:30:00", "-XMP:CreateDate=2019:07:14"],
        ["-XMP-exif:DateTimeOriginal=1975:06:01 14:30:05-05:00", "-XMP:CreateDate=2021:03:04"],
        ["-EXIF:DateTimeOriginal=1975:01:01 00:00:00", "-XMP-exif:DateTimeOriginal=2021:03:04"],
        ["-EXIF:DateTimeOriginal=1980:01:01 14:30:00", "-XMP:CreateDate=2021:03:04 10:00:00"],
    ],
    ids=range(13),
)
@pytest.mark.parametrize("name", ["a.jpg", "a.tif"])
def test_the_photo_keeps_its_date_in_immich(tmp_path, name, assignments, write, undo):
    exiftool(*assignments, path := photo(tmp_path / name))
    date, files = date_in_immich(path), snapshot(tmp_path)
    write("xmp", path, ["sky"])
    assert date_in_immich(path) == date
    undo(path)
    assert snapshot(tmp_path) == files


def dates_in_sidecar(path):
    found = tags(f"{path}.xmp")
    return {name.partition(":")[2]: found[name] for name in found if "Date" in name}


def test_no_date_in_it_is_less_exact_than_the_photos(tmp_path, write):
    days = ["-XMP-photoshop:DateCreated=1975:06", "-XMP:CreateDate=1975:06:01 00:00:00"]
    exiftool(TAKEN, "-OffsetTimeOriginal=-03:30", *days, path := photo(tmp_path / "a.jpg"))
    write("xmp", path, ["sky"])
    names = ["DateTimeOriginal", "DateCreated", "CreateDate"]
    assert dates_in_sidecar(path) == dict.fromkeys(names, "1975:06:01 14:30:05-03:30")


def test_iptcs_time_needs_no_zone(data, tmp_path, write):
    [source] = (data / "faults/sidecar-drops-time/new").iterdir()
    write("xmp", path := shutil.copyfile(source, tmp_path / source.name), ["sky"])
    assert set(dates_in_sidecar(path).values()) == {"2019:07:14 09:30:00"}


@pytest.mark.parametrize(
    "unset", ["0000:00:00 00:00:00", "2000:01:01 07:12:00", "2002:12:08 12:00:00"]
)
def test_an_unset_clock_does_not_replace_a_real_date(tmp_path, unset, write):
    real = "-XMP-exif:DateTimeOriginal=1975:06:01 14:30:05"
    exiftool(f"-EXIF:DateTimeOriginal#={unset}", real, path := photo(tmp_path / "a.jpg"))
    write("xmp", path, ["sky"])
    assert dates_in_sidecar(path) == {"DateTimeOriginal": "1975:06:01 14:30:05"}


def test_a_date_corrected_in_a_shared_sidecar_stays_corrected(tmp_path, write):
    exiftool(TAKEN, path := photo(tmp_path / "a.jpg"))
    photo(tmp_path / "a.png")
    (tmp_path / "a.xmp").write_bytes(packet())
    exiftool("-XMP-exif:DateTimeOriginal=1968:01:02 03:04:05", tmp_path / "a.xmp")
    write("xmp", path, ["sky"])
    assert date_in_immich(path) == "1968:01:02 03:04:05"


def test_no_date_is_added_that_would_lose_the_time_zone_of_a_position(tmp_path, write):
    exiftool(TAKEN, *POSITION, path := photo(tmp_path / "a.jpg"))
    write("xmp", path, ["sky"])
    assert dates_in_sidecar(path) == {}


@pytest.mark.parametrize("other", ["-XMP:CreateDate=2021:03:04", "-IPTC:DateCreated=1975:06:01"])
def test_a_date_that_is_carried_over_brings_the_position_for_its_zone(tmp_path, other, write, undo):
    exiftool(TAKEN, *POSITION, other, path := photo(tmp_path / "a.jpg"))
    files = snapshot(tmp_path)
    write("xmp", path, ["sky"])
    [found] = json.loads(exiftool("-json", "-n", f"{path}.xmp"))
    assert found["DateTimeOriginal"] == "1975:06:01 14:30:05"
    assert (found["GPSLatitude"], found["GPSLongitude"]) == pytest.approx((-33.9, -70.65))
    undo(path)
    assert snapshot(tmp_path) == files
