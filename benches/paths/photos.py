"""Photos of each format to keywords, beside Pillow decoding them and doing nothing more."""

import subprocess
from functools import cache

import numpy as np
from PIL import Image

import kintag
from harness import THREADS, data_folder
from paths import Race, row
from workload import corel_model, corel_photos, new_folder, on_two_threads

ALL_PHOTOS = 4493
WORKING_SIZE = 256
# A file is given several times, so that both threads have work until the end.
COPIES = 8


def decode_with_pillow(paths):
    """A JPEG is decoded at the smallest scale that keeps kintag's working size."""
    for path in paths:
        with Image.open(path) as image:
            image.draft(None, (WORKING_SIZE, WORKING_SIZE))
            image.load()


@cache
def default_model():
    return kintag.Annotator.load(corel_model(ALL_PHOTOS), threads=THREADS)


def race(paths):
    annotator = default_model()
    return Race(lambda: annotator.predict(paths), lambda: on_two_threads(decode_with_pillow, paths))


def camera_jpegs():
    """Six photos of 10 to 13 megapixels."""
    return sorted((data_folder() / "camera").glob("*.jpg"))


@cache
def large_image():
    """One of them, of 10 megapixels, without its metadata."""
    with Image.open(data_folder() / "camera" / "Canon PowerShot G11.jpg") as image:
        return Image.fromarray(np.asarray(image))


@row(
    "Corel files to keywords",
    peer="Pillow decoding",
    covers=["Annotator.predict"],
    sizes={"1,497 photos": 3},
    floors={"1,497 photos": 0.75},
)
def corel_files(copies):
    return race(corel_photos("test").images * copies)


@row(
    "Camera JPEGs to keywords",
    peer="Pillow decoding at 1/8",
    covers=["Annotator.predict"],
    sizes={"24 baseline": False, "24 progressive": True},
    floors={"24 progressive": 1.5},
)
def camera_files(progressive):
    paths = camera_jpegs()
    if progressive:
        folder = new_folder()
        for path in paths:
            command = ["jpegtran", "-copy", "all", "-progressive", "-outfile", folder / path.name]
            subprocess.run([*command, path], check=True)
        paths = sorted(folder.iterdir())
    return race(paths * 4)


@row(
    "Web JPEGs to keywords",
    peer="Pillow decoding at 1/4",
    covers=["Annotator.predict"],
    sizes={"64 baseline": False, "64 progressive": True},
)
def web_files(progressive):
    path = new_folder() / "photo.jpg"
    large_image().reduce(2).save(path, quality=88, progressive=progressive)
    return race([path] * 64)


def save_16_bit_tiff(image, path):
    import tifffile

    tifffile.imwrite(path, np.asarray(image).astype(np.uint16) * 257)


def save_with_alpha(image, path):
    cut_out = image.copy()
    cut_out.putalpha(Image.radial_gradient("L").resize(image.size))
    cut_out.save(path, compress_level=1)


# Each format's file name, and how it is saved.
LARGE_FILES = {
    "TIFF": ("a.tif", Image.Image.save),
    "16-bit TIFF": ("a.tif", save_16_bit_tiff),
    "LZW TIFF": ("a.tif", lambda image, path: image.save(path, compression="tiff_lzw")),
    "PNG": ("a.png", lambda image, path: image.save(path, compress_level=2)),
    "PNG with alpha": ("a.png", save_with_alpha),
    "WebP": ("a.webp", lambda image, path: image.save(path, method=0)),
    "BMP": ("a.bmp", Image.Image.save),
}


@row(
    f"{COPIES} files of 10 megapixels to keywords",
    peer="Pillow decoding",
    covers=["Annotator.predict"],
    sizes=LARGE_FILES,
    floors={"TIFF": 0.7, "16-bit TIFF": 0.7, "LZW TIFF": 0.7, "PNG": 0.9, "WebP": 0.9},
)
def large_files(name_and_saver):
    name, save = name_and_saver
    path = new_folder() / name
    save(large_image(), path)
    yield race([path] * COPIES)
    path.unlink()


def make_thumbnails(images):
    for image in images:
        if isinstance(image, np.ndarray):
            image = Image.fromarray(image)
        image.reduce(8).thumbnail((WORKING_SIZE, WORKING_SIZE), Image.Resampling.BOX)


@row(
    f"{COPIES} images of 10 megapixels in memory to keywords",
    peer="Pillow making thumbnails",
    covers=["Annotator.predict"],
    sizes={"arrays": np.asarray, "PIL images": Image.Image.copy},
)
def images_in_memory(convert):
    annotator = default_model()
    images = [convert(large_image()) for _ in range(COPIES)]
    return Race(lambda: annotator.predict(images), lambda: on_two_threads(make_thumbnails, images))
