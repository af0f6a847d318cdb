"""When and where a photo was taken, from all of its files."""

import json
import math
import os
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from collection_support import exiftool
from dated_photos import day, shot
from kintag import find_photos
from kintag.collection import existing_keywords
from kintag.errors import ImageError
from kintag.output.writing import KeywordWriter
from kintag.pixels import Photo
from metadata_support import exif_block, raw_files, xmp_packet
from pixels_support import encoded, scene

METADATA_BYTES = 64 << 20
PIXELS = scene(24, 16)
TAKEN, LIMA, PARIS = "2019:07:14 09:30:00", (-12.05, -77.04), (48.5, 2.25)
IN_PARIS = 'exif:GPSLatitude="48,30N" exif:GPSLongitude="2,15E"'


def when(image):
    """The capture's hour as `2019-07-14T09`, with `about` before one that names no day."""
    hour = Photo(image).capture[0]
    if math.isnan(hour):
        return None
    moment = datetime(1970, 1, 1) + timedelta(hours=hour)
    return f"{moment:%Y-%m-%dT%H}" if hour.is_integer() else f"about {moment:%Y-%m-%d}"


def where(image):
    position = Photo(image).capture[1:]
    return None if np.isnan(position).all() else pytest.approx(position, abs=1e-6)


def jpeg(path, *exif, xmp=b"", **more_exif):
    path.write_bytes(encoded(PIXELS, "JPEG", exif=exif_block(*exif, **more_exif), xmp=xmp))
    return path


def takeout(path, time="2019-07-14T07:30", **positions):
    seconds = (datetime.fromisoformat(time) - datetime(1970, 1, 1)) // timedelta(seconds=1)
    fields = {key: {"latitude": it[0], "longitude": it[1]} for key, it in positions.items()}
    path.write_text(json.dumps({"photoTakenTime": {"timestamp": str(seconds)}, **fields}))


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF"])
@pytest.mark.parametrize("standard", ["EXIF", "XMP"])
def test_a_path_and_its_bytes_give_the_same_whether_decoded_or_not(format, standard, tmp_path):
    xmp, texts = xmp_packet(f'photoshop:DateCreated="2019-07-14T09:30" {IN_PARIS}'), PngInfo()
    texts.add_itxt("XML:com.adobe.xmp", xmp.decode())
    options = {"xmp": xmp, "pnginfo": texts, "tiffinfo": {700: xmp}}
    if standard == "EXIF":
        options = {"exif": exif_block(TAKEN, PARIS)}
    (path := tmp_path / "photo").write_bytes(encoded(PIXELS, format, **options))
    assert (when(path), where(path)) == ("2019-07-14T09", PARIS)
    decoded = Photo(path)
    assert decoded.pixels.shape == PIXELS.shape
    assert decoded.capture == Photo(path).capture == Photo(path.read_bytes()).capture
    if (format, standard) != ("TIFF", "EXIF"):  # Pillow leaves those tags out of `info`.
        with Image.open(path) as opened:
            assert Photo(opened).capture == decoded.capture


@pytest.mark.parametrize("suffix", ["nef", "orf", "rw2", "raf", "mrw", "cr3"])
def test_camera_raw_has_its_time_position_and_keywords(suffix, tmp_path, need_program):
    xmp = xmp_packet(elements="<dc:subject><rdf:Bag><rdf:li>sky</rdf:li></rdf:Bag></dc:subject>")
    (path := tmp_path / f"a.{suffix}").write_bytes(raw_files(TAKEN, LIMA, xmp)[suffix])
    assert (when(path), where(path), existing_keywords(path)) == ("2019-07-14T09", LIMA, ["sky"])
    need_program("exiftool")  # It shows that the files are laid out as real ones are.
    [found] = json.loads(exiftool("-json", "-n", "-m", "-DateTimeOriginal", "-GPSLatitude", path))
    assert found["DateTimeOriginal"] == TAKEN
    assert abs(found["GPSLatitude"]) == pytest.approx(12.05)


@pytest.mark.parametrize("form", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF"])
def test_a_capture_is_read_from_every_format(form):
    data = shot(0, datetime(2020, 2, 29, 23, 59), LIMA, form)
    hour = (datetime(2020, 2, 29, 23) - datetime(1970, 1, 1)) / timedelta(hours=1)
    assert Photo(data).capture == pytest.approx((hour, *LIMA), rel=0, abs=1e-6)
    assert np.isnan(Photo(shot(0, form=form)).capture).all()


def test_xmp_stands_in_for_exif():
    xmp = b"""<a photoshop:DateCreated="1970-01-03T05:10" exif:GPSLatitude='48,30.0N'>
        <exif:GPSLongitude>2,15,36W</exif:GPSLongitude></a>"""
    assert Photo(shot(0, xmp=xmp)).capture == pytest.approx((53, 48.5, -2.26))


def test_damaged_tags_and_a_receiver_without_a_fix_give_nothing_or_a_possible_value():
    assert np.isnan(Photo(shot(0, None, (0.0, 0.0))).capture).all()
    rng, whole = np.random.default_rng(0), np.frombuffer(shot(0, day(0), LIMA), np.uint8)
    for _ in range(2000):
        data = whole.copy()
        data[rng.integers(30, 230, 3)] = rng.integers(256, size=3)
        hour, north, east = np.nan_to_num(Photo(data.tobytes()).capture)
        assert abs(hour) < 1e8
        assert abs(north) <= 90
        assert abs(east) <= 180


def test_big_tiff():
    file = encoded(PIXELS, "TIFF", exif=exif_block(TAKEN, LIMA), big_tiff=True)
    assert file.startswith(b"II+")
    assert (when(file), where(file)) == ("2019-07-14T09", LIMA)


@pytest.mark.parametrize(
    ("suffix", "tags"),
    [
        ("jpg", [f"-EXIF:CreateDate={TAKEN}"]),
        ("jpg", [f"-XMP-xmp:CreateDate={TAKEN}+02:00"]),
        ("jpg", [f"-XMP-exif:DateTimeDigitized={TAKEN}"]),
        ("jpg", ["-IPTC:DateCreated=2019:07:14", "-IPTC:TimeCreated=09:30:00+02:00"]),
        ("tif", ["-DigitalCreationDate=2019:07:14", "-DigitalCreationTime=09:30:00-05:00"]),
        ("jpg", [f"-XMP:DateCreated={TAKEN}", "-EXIF:CreateDate=2021:03:04 05:06:07"]),
        ("jpg", ["-XMP:DateCreated=2019:07:14", f"-EXIF:CreateDate={TAKEN}"]),
        ("png", [f"-PNG:CreationTime={TAKEN}"]),
        ("png", [f"-PNG:CreateDate={TAKEN}"]),
        ("gif", [f"-XMP:DateTimeOriginal={TAKEN}"]),
    ],
)
def test_dates_where_exiftool_writes_them(suffix, tags, tmp_path, need_program):
    need_program("exiftool")
    Image.fromarray(PIXELS).save(path := tmp_path / f"a.{suffix}")
    exiftool(*tags, path)
    assert when(path) == "2019-07-14T09"


@pytest.mark.parametrize(
    ("keyword", "text", "expected"),
    [
        ("Creation Time", "Sun, 14 Jul 2019 09:30:00 +0200", "2019-07-14T09"),
        ("Creation Time", "Sun 14 Jul 2019 09:30:00 PM CEST", "2019-07-14T21"),
        ("Creation Time", "Sun Jul 14 09:30:00 2019", "2019-07-14T09"),
        ("Creation Time", "01/02/2019", "about 2019-07-02"),
        ("Creation Time", "1563096600", None),
        ("exif:DateTimeOriginal", TAKEN, "2019-07-14T09"),
        ("Raw profile type APP1", f"\nAPP1\n 0\n{exif_block(TAKEN).hex()}\n", "2019-07-14T09"),
        ("date:create", "2019-07-14T09:30:00+00:00", None),  # ImageMagick's note of a file's date.
    ],
)
def test_dates_in_the_texts_of_a_png(keyword, text, expected):
    texts = PngInfo()
    texts.add_text(keyword, text, zip=True)
    assert when(encoded(PIXELS, "PNG", pnginfo=texts)) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2020-02-29T23:59:59.5-07:00", "2020-02-29T23"),
        ("2019/7/4 9:30", "2019-07-04T09"),
        ("2019-07-14", "2019-07-14T12"),
        ("2019-07-14+02:00", "2019-07-14T12"),
        ("1975", "about 1975-07-02"),
        ("2000", "about 2000-07-02"),
        ("1968-06", "about 1968-06-16"),
        ("19680600", "about 1968-06-16"),
        ("1975:00:00 00:00:00", "about 1975-07-02"),
        ("1975:  :     :  :  ", "about 1975-07-02"),
        ("1975:01:01 00:00:00", "about 1975-07-02"),
        ("1968:06:01 12:00:00", "about 1968-06-16"),
        ("2016:01:01 00:10:00", "2016-01-01T00"),
        ("1970s", None),
        ("2019:13:14 09:30:00", None),
        ("0000:00:00 00:00:00", None),
        ("    :  :     :  :  ", None),
    ],
)
def test_spellings_of_a_date(text, expected):
    assert when(encoded(PIXELS, "JPEG", exif=exif_block(text))) == expected
    assert when(encoded(PIXELS, "JPEG", xmp=xmp_packet(f'xmp:CreateDate="{text}"'))) == expected


@pytest.mark.parametrize(
    "factory",
    [
        "2000:01:01 00:00:00",
        "2000:01:01 03:17:42",
        "1970:01:01 01:00:00",
        "1969:12:31 16:00:05",
        "1980:01:01 00:00:00",
        "2008:01:01 00:00:17",
        "2004:01:01 12:00:00",
        "2002:12:08 12:00:00",
    ],
)
def test_a_factory_date_is_no_date(factory, tmp_path):
    assert when(path := jpeg(tmp_path / "a.jpg", factory, digitized=factory)) is None
    # Nor is it one where a program has copied it, or has shifted it to UTC.
    (tmp_path / "a.xmp").write_bytes(xmp_packet(f'exif:DateTimeOriginal="{factory}"'))
    in_utc = datetime.strptime(factory, "%Y:%m:%d %X") - timedelta(hours=9)
    takeout(tmp_path / "a.jpg.json", in_utc.isoformat())
    assert when(path) is None
    typed = xmp_packet('photoshop:DateCreated="2019-07-14T09:30"')
    assert when(jpeg(path, factory, xmp=typed)) == "2019-07-14T09"


@pytest.mark.parametrize("name", ["a.jpg.xmp", "a.xmp", "a.XMP"])
@pytest.mark.parametrize(
    "date", ["exif:DateTimeOriginal", "photoshop:DateCreated", "xmp:CreateDate"]
)
def test_a_sidecar_overrules_the_photo(name, date, tmp_path):
    path = jpeg(tmp_path / "a.jpg", "2016:03:04 05:06:07", LIMA)
    (tmp_path / name).write_bytes(xmp_packet(IN_PARIS, f"<{date}>2021-07-14T09:30</{date}>"))
    assert (when(path), where(path)) == ("2021-07-14T09", PARIS)
    (tmp_path / name).unlink()
    assert (when(path), where(path)) == ("2016-03-04T05", LIMA)


@pytest.mark.parametrize(
    "sidecar",
    [
        b"",
        b"<not xml",
        xmp_packet('exif:DateTimeOriginal="" exif:GPSLatitude="" exif:GPSLongitude=""'),
        xmp_packet('exif:GPSLatitude="0,0N" exif:GPSLongitude="0,0E"'),
        xmp_packet('exif:GPSLatitude="91,0N" exif:GPSLongitude="2,15E"'),
        xmp_packet('exif:GPSLatitude="nan" exif:GPSLongitude="2,15E"'),
        xmp_packet('photoshop:DateCreated="2019-07-14"'),
        xmp_packet('exif:DateTimeOriginal="2019"'),
        xmp_packet('xmp:CreateDate="2021-03-04T05:06:07"'),
        xmp_packet('exif:DateTimeOriginal="2019-07-14T09:30" xmp:CreateDate="2022-01-02"'),
        xmp_packet('xmp:ModifyDate="2022-03-04" xmlns:a="urn:a" a:DateTimeOriginal="2022-03-04"'),
        xmp_packet(elements=f'<dc:a><rdf:Description xmp:CreateDate="2022" {IN_PARIS}/></dc:a>'),
    ],
)
def test_a_sidecar_that_is_empty_vaguer_or_a_copy_changes_nothing(sidecar, tmp_path):
    path = jpeg(tmp_path / "a.jpg", TAKEN, LIMA, digitized="2021:03:04 05:06:07")
    (tmp_path / "a.jpg.xmp").write_bytes(sidecar)
    assert (when(path), where(path)) == ("2019-07-14T09", LIMA)


def test_exif_without_a_fix_gives_way_to_xmp(tmp_path):
    assert where(jpeg(tmp_path / "a.jpg", None, (0.0, 0.0))) is None
    assert where(jpeg(tmp_path / "a.jpg", None, (0.0, 0.0), xmp=xmp_packet(IN_PARIS))) == PARIS


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "position",
    [
        'e:GPSLatitude="12,3.0S" e:GPSLongitude="77,2,24W"',
        'e:GPSLatitude="-12.05" e:GPSLongitude="-77.04"',
        'e:GPSLatitude="12.05" e:GPSLatitudeRef="S" e:GPSLongitude="77.04" e:GPSLongitudeRef="W"',
    ],
)
def test_sidecars_as_programs_write_them(position, encoding, tmp_path):
    elements = "<dc:title>Café R&D</dc:title><e:DateTimeOriginal>\r\n 1975 </e:DateTimeOriginal>"
    text = xmp_packet(f'xmlns:e="http://ns.adobe.com/exif/1.0/" {position}', elements).decode()
    (tmp_path / "a.xmp").write_text(text, encoding)
    path = jpeg(tmp_path / "a.jpg", TAKEN)
    assert (when(path), where(path)) == ("about 1975-07-02", LIMA)


LONG = "Screenshot_20190714_093000_com.example.android.browser.jpg"


@pytest.mark.parametrize(
    ("photo", "name"),
    [
        ("a.jpg", "a.jpg.json"),
        ("a.jpg", "a.jpg.supplemental-metadata.json"),
        ("a-edited.jpg", "a.jpg.supplemental-metadata.json"),
        ("a(1).jpg", "a.jpg.supplemental-metadata(1).json"),
        ("a(1).jpg", "a(1).jpg.json"),
        (
            "Screenshot_2019-07-14-09-30-00.jpg",
            "Screenshot_2019-07-14-09-30-00.jpg.supplementa.json",
        ),
        (LONG, f"{LONG[:46]}.json"),
    ],
)
def test_google_takeout_dates_and_places_a_photo(photo, name, tmp_path):
    takeout(tmp_path / name, geoData=(0.0, 0.0), geoDataExif=LIMA)
    path = jpeg(tmp_path / photo)
    assert (when(path), where(path)) == ("2019-07-14T07", LIMA)
    assert when(jpeg(tmp_path / "a(2).jpg")) is None


def test_google_takeout_corrects_a_date_but_leaves_the_local_hour(tmp_path):
    takeout(tmp_path / "a.jpg.json", geoData=PARIS, geoDataExif=LIMA)
    path = jpeg(tmp_path / "a.jpg", TAKEN, LIMA)
    assert (when(path), where(path)) == ("2019-07-14T09", PARIS)
    takeout(tmp_path / "a.jpg.json", "1968-06-14T10:00")
    assert (when(path), where(path)) == ("1968-06-14T10", LIMA)


@pytest.mark.parametrize(
    "text", ["", "[1]", "[" * 9999, '{"photoTakenTime": {"timestamp": 1e99}, "geoData": null}']
)
def test_other_json_is_skipped(text, tmp_path):
    (tmp_path / "a.jpg.json").write_text(text)
    assert when(jpeg(tmp_path / "a.jpg", TAKEN)) == "2019-07-14T09"


def test_metadata_past_the_limit_leaves_the_photo_its_date(tmp_path):
    texts = PngInfo()
    texts.add_text("Creation Time", TAKEN)
    texts.add_text("XML:com.adobe.xmp", " " * (METADATA_BYTES + 1), zip=True)
    Image.fromarray(PIXELS).save(path := tmp_path / "a.png", pnginfo=texts)
    (tmp_path / "a.png.xmp").write_bytes(xmp_packet('exif:DateTimeOriginal="1975"'))
    os.truncate(tmp_path / "a.png.xmp", METADATA_BYTES + 1)
    assert when(path) == "2019-07-14T09"


def test_a_long_header_is_read_from_disk(tmp_path):
    plain, notes = jpeg(tmp_path / "a.jpg", TAKEN).read_bytes(), b"\xff\xfe\xff\xff" + bytes(65533)
    (tmp_path / "a.jpg").write_bytes(plain[:2] + 5 * notes + plain[2:])
    assert when(tmp_path / "a.jpg") == "2019-07-14T09"


def test_an_array_has_no_capture_and_a_missing_file_is_an_error(tmp_path):
    assert np.isnan(Photo(PIXELS).capture).all()
    with pytest.raises(ImageError, match=r"gone\.jpg: No such file or directory; "):
        _ = Photo(tmp_path / "gone.jpg").capture


@pytest.mark.parametrize(
    "exif",
    [
        *(None, TAKEN, "1975:06:14 00:00:00", "1975:01:01 00:00:00", "1975:00:00 00:00:00"),
        *("2000:01:01 00:00:07", "1980:01:01 14:30:00", "2002:12:08 12:00:00", "14 Jul 2019 09:30"),
    ],
)
@pytest.mark.parametrize(
    "xmp",
    [
        "",
        'xmp:CreateDate="2021-03-04T05:06:07"',
        'xmp:CreateDate="2021-03-04"',
        'photoshop:DateCreated="1968-06"',
        'exif:DateTimeOriginal="2004-02-26T10:00"',
        'exif:DateTimeOriginal="1975-06-14T10:00"',
        'exif:DateTimeOriginal="1970-01-01T01:00"',
        'exif:DateTimeOriginal="2000" photoshop:DateCreated="2000-05-06"',
        IN_PARIS,
    ],
)
@pytest.mark.parametrize("has_takeout", [False, True])
def test_the_sidecar_that_kintag_writes_moves_no_photo(exif, xmp, has_takeout, tmp_path):
    path = jpeg(tmp_path / "a.jpg", exif, digitized="2021:03:04 05:06:07", xmp=xmp_packet(xmp))
    if has_takeout:
        takeout(tmp_path / "a.jpg.json", "1990-05-06T07:00", geoData=LIMA)
    before = Photo(path).capture
    assert KeywordWriter("xmp").write(path, ["sky"]).words
    assert np.array_equal(Photo(path).capture, before, equal_nan=True)


def test_real_photos_and_sidecars_agree_with_exiftool(data, tmp_path, need_program):
    """ExifTool reads each file alone, so each sidecar is given to a photo with no metadata."""
    need_program("exiftool")
    photos = list(find_photos([data / "formats", data / "camera"]))
    sidecars = sorted((data / "formats").rglob("*.xmp"))
    dates = ["EXIF:DateTimeOriginal", "XMP:DateTimeOriginal", "XMP:DateCreated"]
    dates += ["Composite:DateTimeCreated", "IPTC:DateCreated", "EXIF:CreateDate", "XMP:CreateDate"]
    dates += ["PNG:CreationTime"]
    tags = [f"-{tag}" for tag in (*dates, "GPSL*itude", "GPSL*itudeRef")]
    dated, placed = [], []
    for found in json.loads(exiftool("-json", "-G", "-n", "-a", *tags, *photos, *sidecars)):
        source = found["SourceFile"]
        image = Path(source).read_bytes()
        if source.endswith(".xmp"):
            (tmp_path / "a.xmp").write_bytes(image)
            image = jpeg(tmp_path / "a.jpg")
        assert when(image) == _exiftools_hour(found, dates), source
        assert where(image) == _exiftools_position(found), source
        dated += [source] * (when(image) is not None)
        placed += [source] * (where(image) is not None)
    assert (len(dated), len(placed)) == (49, 11)


def _exiftools_hour(found, tags):
    """The first date by these tags, with the hour of the first that has one on that day."""
    dates = [found[tag] for tag in tags if tag in found]
    if not dates:
        return None
    day = dates[0][:10]
    hour = next((date[11:13] for date in dates if date.startswith(f"{day} ")), "12")
    return f"{day.replace(':', '-')}T{hour}"


def _exiftools_position(found):
    position = []
    for name in ("GPSLatitude", "GPSLongitude"):
        angle = found.get(f"EXIF:{name}", found.get(f"XMP:{name}", 0))
        hemisphere = found.get(f"EXIF:{name}Ref", found.get(f"XMP:{name}Ref", ""))
        position.append(-abs(angle) if hemisphere in ("S", "W") else angle)
    return tuple(position) if any(position) else None
