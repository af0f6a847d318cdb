"""The endings of the file names that hold photos, in lower case."""

RAW_SUFFIXES = frozenset(
    {".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dcr", ".dng", ".erf", ".iiq", ".kdc", ".mef", ".mos"}
    | {".mrw", ".nef", ".nrw", ".orf", ".pef", ".raf", ".rw2", ".rwl", ".sr2", ".srf", ".srw"}
)

PHOTO_SUFFIXES = (
    RAW_SUFFIXES
    | {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".webp", ".gif", ".bmp"}
    | {".avif", ".heic", ".heif", ".hif"}
)

UNREAD_SUFFIXES = frozenset(
    {".jxl", ".jp2", ".j2k", ".jpf", ".jpx", ".jxr", ".wdp", ".psd", ".psb", ".xcf", ".exr", ".mpo"}
    | {".raw", ".x3f", ".fff", ".gpr", ".ori", ".bay", ".cap", ".eip", ".k25", ".dcs", ".mdc"}
    | {".tga", ".pcx", ".ppm", ".pgm", ".pbm", ".pnm", ".hdr", ".pcd", ".pgf", ".qoi", ".insp"}
)
"""Photos that kintag cannot read, which it counts so that they are not lost in silence."""

VIDEO_SUFFIXES = frozenset(
    {".mov", ".mp4", ".m4v", ".avi", ".mts", ".m2ts", ".mkv", ".3gp", ".mpg", ".mpeg", ".webm"}
    | {".wmv", ".flv", ".dv", ".mxf", ".insv"}
)
