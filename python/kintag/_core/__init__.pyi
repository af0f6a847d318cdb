from . import descriptors as descriptors
from . import files as files
from . import network as network
from . import photo as photo
from . import ranking as ranking
from . import regions as regions
from . import scoring as scoring
from . import search as search
from . import terms as terms

__all__ = [
    "__version__",
    "descriptors",
    "files",
    "network",
    "photo",
    "ranking",
    "regions",
    "scoring",
    "search",
    "simd_level",
    "simd_levels",
    "terms",
]
__version__: str

def simd_level() -> str: ...
def simd_levels() -> list[str]: ...
