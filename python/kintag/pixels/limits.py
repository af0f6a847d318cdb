"""How large a photo may be. Each limit is well above what cameras and scanners make."""

MOST_PIXELS = 500_000_000
LONGEST_SIDE = 500_000
LARGEST_FILE = 4_000_000_000
MOST_JPEG_SCANS = 500


class UnreadableError(Exception):
    """Why a photo cannot be read. It is no OSError, which Pillow would turn into a warning."""


def check_size(width: int, height: int) -> None:
    """Refuse an image by the size that its header gives, before anything is allocated."""
    if width * height > MOST_PIXELS or max(width, height) > LONGEST_SIDE:
        raise UnreadableError(
            f"{width} x {height} pixels is past the limit of {MOST_PIXELS // 10**6} megapixels "
            f"and {LONGEST_SIDE:,} a side; use a smaller copy"
        )
    if width == 0 or height == 0:
        raise UnreadableError("it has no pixels")
