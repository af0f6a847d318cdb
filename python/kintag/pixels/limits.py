"""How large a photo may be. Each limit is well above what cameras and scanners make."""

from kintag.pixels.refusals import CUT_SHORT, USE_A_SMALLER_COPY, UnreadableError

MAX_PIXELS = 500_000_000
MAX_SIDE = 500_000
MAX_FILE_SIZE = 4_000_000_000
MAX_JPEG_SCANS = 500
MAX_PNG_METADATA = 64_000_000

# For decoders that would paint any canvas, however little data it has. Small ones are soon done.
_MAX_PIXELS_PER_BYTE = 10_000
_PIXELS_ALWAYS_ALLOWED = 50_000_000


def check_size(width: int, height: int, file_size: int = MAX_FILE_SIZE) -> None:
    """Refuse an image by the size that its header gives, before anything is allocated."""
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE:
        raise UnreadableError(
            f"{width} x {height} pixels is past the limit of {MAX_PIXELS // 10**6} megapixels "
            f"and {MAX_SIDE:,} a side; {USE_A_SMALLER_COPY}"
        )
    if width * height > max(_PIXELS_ALWAYS_ALLOWED, _MAX_PIXELS_PER_BYTE * file_size):
        raise UnreadableError(
            f"{file_size:,} bytes are too few for a photo of {width} x {height}, so {CUT_SHORT}"
        )
    if width == 0 or height == 0:
        raise UnreadableError("it has no pixels; give an image of at least 1 x 1")
