"""EXIF, XMP and the shells of camera raw files, made on the spot."""

import struct

from PIL import ExifTags, Image

from pixels_support import encoded, scene

_CANON_UUID = bytes.fromhex("85c0b687820f11e08111f4ce462b6a48")
_XMP_UUID = bytes.fromhex("be7acfcb97a942e89c71999491e3afac")


def gps_tags(position):
    north, east = ((abs(angle) // 1, abs(angle) % 1 * 60, 0.0) for angle in position)
    return {1: "NS"[position[0] < 0], 2: north, 3: "EW"[position[1] < 0], 4: east}


def exif_block(original=None, position=None, *, digitized=None):
    """With `Exif` and two zeros before the TIFF header, as Pillow wants it."""
    exif = Image.Exif()
    if original is not None:
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = original
    if digitized is not None:
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeDigitized] = digitized
    if position is not None:
        exif.get_ifd(ExifTags.IFD.GPSInfo).update(gps_tags(position))
    return exif.tobytes()


def xmp_packet(attributes="", elements=""):
    return f"""<x:xmpmeta xmlns:x="adobe:ns:meta/">
    <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
    <rdf:Description xmlns:exif="http://ns.adobe.com/exif/1.0/"
      xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmlns:dc="http://purl.org/dc/elements/1.1/"
      xmlns:photoshop="http://ns.adobe.com/photoshop/1.0/" {attributes}>{elements}</rdf:Description>
    </rdf:RDF></x:xmpmeta>""".encode()


def raw_files(original, position, xmp):
    """By suffix, files with the layout of each raw format and no sensor data."""
    exif = exif_block(original, position)
    jpeg = encoded(scene(16, 16), "JPEG", exif=exif, xmp=xmp)

    directories = Image.Exif()
    directories.load(exif)
    directories[ExifTags.Base.XMLPacket] = xmp
    tiff = directories.tobytes()[6:]

    canon = _box(b"CMT1", _tiff({ExifTags.Base.Make: "Canon"}))
    canon += _box(b"CMT2", _tiff({ExifTags.Base.DateTimeOriginal: original}))
    canon += _box(b"CMT4", _gps_as_first_directory(position))
    movie = _box(b"moov", _box(b"uuid", _CANON_UUID + canon))
    minolta = b"\0PRD\0\0\0\4abcd\0TTW" + len(tiff).to_bytes(4) + tiff
    panasonic = struct.pack("<2sHIHHHIII", b"II", 0x55, 8, 1, 46, 7, len(jpeg), 26, 0)
    return {
        "nef": tiff,
        "orf": b"MMOR" + tiff[4:],
        "rw2": panasonic + jpeg,
        "raf": b"FUJIFILMCCD-RAW ".ljust(84, b"\0") + struct.pack(">II", 92, len(jpeg)) + jpeg,
        "mrw": b"\0MRM" + len(minolta).to_bytes(4) + minolta,
        "cr3": _box(b"ftyp", b"crx \0\0\0\1crx isom") + movie + _box(b"uuid", _XMP_UUID + xmp),
    }


def _box(kind, content):
    return (8 + len(content)).to_bytes(4) + kind + content


def _tiff(tags):
    exif = Image.Exif()
    exif.update(tags)
    return exif.tobytes()[6:]


def _gps_as_first_directory(position):
    tiff = exif_block(position=position)[6:]
    address_of_gps = tiff[18:22]  # The value of the first directory's only entry.
    return tiff[:4] + address_of_gps + tiff[8:]
