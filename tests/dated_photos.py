"""Drawn photos with a capture time and a position."""

import io
from datetime import datetime, timedelta

from PIL import ExifTags, Image

from drawings import draw


def exif_of(moment=None, position=None):
    exif = Image.Exif()
    if moment:
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = f"{moment:%Y:%m:%d %X}"
    if position:
        north, east = ((abs(it) // 1, abs(it) % 1 * 60, 0.0) for it in position)
        sides = "NS"[position[0] < 0], "EW"[position[1] < 0]
        exif.get_ifd(ExifTags.IFD.GPSInfo).update({1: sides[0], 2: north, 3: sides[1], 4: east})
    return exif


def shot(seed, moment=None, position=None, form="JPEG", **options):
    file = io.BytesIO()
    draw(seed)[0].save(file, form, exif=exif_of(moment, position).tobytes(), **options)
    return file.getvalue()


def day(trip, hour=12):
    return datetime(2019, 1, 5, hour) + timedelta(59 * trip)
