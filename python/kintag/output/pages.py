"""What the pages of `report` and `review` share: their style, their first script, thumbnails."""

import base64
import hashlib
import io
from importlib.resources import files
from importlib.resources.abc import Traversable
from string import Template

from PIL import Image

from kintag.pixels import Photo

_COMMON = files("kintag.output") / "page"


def assembled(folder: Traversable, name: str, *parts: str, allowed: str) -> str:
    """`NAME.html` with its style and scripts inside, under a policy that lets nothing else run.

    Args:
        parts: The names of scripts that go between the common one and `NAME.js`.
        allowed: What else the content security policy permits.
    """
    style = _joined(_COMMON / "common.css", folder / f"{name}.css")
    script = _joined(_COMMON / "common.js", *(folder / f"{each}.js" for each in (*parts, name)))
    policy = f"default-src 'none'; {allowed}; style-src {_hash(style)}; script-src {_hash(script)}"
    template = Template(_joined(folder / f"{name}.html"))
    return template.substitute(style=style, script=script, policy=policy)


def thumbnail(photo: Photo, side: int, quality: int) -> bytes:
    """A JPEG made from bare pixels, so that it carries no place, date or camera."""
    image = Image.fromarray(photo.pixels)
    image.thumbnail((side, side))
    jpeg = io.BytesIO()
    image.save(jpeg, "JPEG", quality=quality, optimize=True)
    return jpeg.getvalue()


def _joined(*assets: Traversable) -> str:
    return "\n".join(asset.read_text("utf-8") for asset in assets)


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
