"""Identifying an encoder's network exactly: its repository, revision and preprocessing."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from kintag.errors import InputError, ModelFileError, check_choice
from kintag.features.encoders import folders, hub
from kintag.features.encoders.preprocessing import Preprocessing
from kintag.features.encoders.tokenizer import TOKENIZER_FILE
from kintag.features.encoders.towers import ImageTower, SiglipImage, image_tower, text_tower
from kintag.features.spaces import HUB_PREFIX
from kintag.files.paths import is_folder

PRESETS = {
    "dinov2": ("facebook/dinov2-small", "ed25f3a31f01632728cabb09d1542f84ab7b0056"),
    "siglip": ("google/siglip-base-patch16-224", "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed"),
    "siglip2": ("google/siglip2-base-patch16-224", "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2"),
    "siglip2-large": (
        "google/siglip2-large-patch16-256",
        "787800c8990e6f058423089178e718139608408c",
    ),
}
# The SHA-256 of each preset's weights, for a cache that does not name its files by that.
_PRESET_DIGESTS = {
    PRESETS["dinov2"]: "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
    PRESETS["siglip"]: "2c63cb7d1f2e95ba501893cbb8faeb4ea9a3af295498d35097126228659c2af8",
    PRESETS["siglip2"]: "612923381c76ec5a9bed335d1c48827e3f2e506ac31b044b63b2031fadee6a0b",
    PRESETS["siglip2-large"]: "fa34f822f016dbb167d8d0e3a8af99b5e199aa28573360d4295252b9ec418e2a",
}
ALIASES = {"fast": "dinov2@140", "best": "siglip2"}
_LARGEST_SIDE = 1024
_NAME_AT_SIDE = re.compile(r"(?P<name>.+)@(?P<side>[0-9]{1,9})", re.DOTALL)
_REPOSITORY = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)
_REVISION = re.compile(r"[0-9a-f]{40,64}")


def is_encoder(name: str) -> bool:
    """Whether a feature's name is that of a pretrained encoder."""
    return name.partition("@")[0] in (*PRESETS, *ALIASES) or name.startswith(HUB_PREFIX)


@dataclass(frozen=True)
class Checkpoint:
    """What a model records of its encoder.

    Attributes:
        name: Its name in `features=`. For a folder, only the last part of the path is kept.
        repository: Its name on Hugging Face, or None for a folder.
        revision: The repository's commit, or a digest of the folder's files.
        preprocessing: How photos are resized and scaled for it.
    """

    name: str
    repository: str | None
    revision: str
    preprocessing: Preprocessing

    @classmethod
    def fetch(cls, name: str, *, show_progress: bool = False) -> Self:
        """Find a preset, `hf:NAME` or `hf:FOLDER`, and download it if this machine lacks it.

        Any of them may end in `@SIDE`.
        """
        name = ALIASES.get(name, name)
        if local_folder := _as_folder(name):  # First, since a folder's name may end like a side.
            preprocessing = Preprocessing.read(local_folder)
            digest = folders.register(local_folder)
            return cls(HUB_PREFIX + local_folder.name, None, digest, preprocessing)
        if sized := _NAME_AT_SIDE.fullmatch(name):
            original = cls.fetch(sized["name"], show_progress=show_progress)
            return original._resized(int(sized["side"]))

        if name.startswith(HUB_PREFIX):
            repository = name.removeprefix(HUB_PREFIX)
            revision = "main"
            if not _REPOSITORY.fullmatch(repository):
                raise InputError(f"{name} names neither a folder nor a model on Hugging Face")
        else:
            repository, revision = PRESETS[check_choice("encoder", name, [*PRESETS, *ALIASES])]
        folder = hub.find(repository, revision)
        if folder is None:
            folder = hub.download(repository, revision, show_progress=show_progress)
        elif not (folder / TOKENIZER_FILE).exists() and text_tower(folder):
            # Another program downloaded only some files. Photos work even if this fails.
            with suppress(InputError):
                hub.download(repository, folder.name, show_progress=show_progress)
        if (repository, folder.name) not in _PRESET_DIGESTS:
            hub.record_digests(repository, folder)
        return cls(name, repository, folder.name, Preprocessing.read(folder))

    @classmethod
    def recorded(
        cls, name: str, repository: str | None, revision: str, preprocessing: Preprocessing
    ) -> Self:
        """Return the checkpoint that a model file records, after validating it."""
        # Revision and repository end up in paths, and in a command that the user may run.
        if not _REVISION.fullmatch(revision) or not _REPOSITORY.fullmatch(repository or "folder"):
            raise ModelFileError(f"the model's record of the encoder {name} is damaged")
        return cls(name, repository, revision, preprocessing)

    @property
    def is_preset(self) -> bool:
        """Whether it is one of the networks that have a short name."""
        return (self.repository, self.revision) in PRESETS.values()

    @property
    def has_regions(self) -> bool:
        """Whether it gives a vector for each region of a photo, as SigLIP does."""
        if self.is_preset:  # Its files are not read, since packed weights can replace them.
            return self.repository != PRESETS["dinov2"][0]
        return isinstance(self.tower(), SiglipImage)

    @property
    def side(self) -> int | None:
        """The input size in pixels if its name ends in `@SIDE`, or else None."""
        width = self.preprocessing.width
        if self.name.endswith(f"@{width}"):
            return width
        return None

    def folder(self) -> Path:
        """Return the folder of this exact revision on this machine. Nothing is downloaded."""
        if self.repository is None:
            # A folder's own name may end like a side.
            names = [name.removeprefix(HUB_PREFIX) for name in (self._name_without_side, self.name)]
            folder = folders.find(names, self.revision)
        elif found := hub.find(self.repository, self.revision):
            folder = found
        else:
            raise InputError(
                f"the model needs a revision of {self.repository} that is not on this machine; "
                f"get it with: {hub.command_for(self.repository, self.revision)}"
            )
        if Preprocessing.read(folder).at(self.side) != self.preprocessing:
            raise ModelFileError(
                f"the model was trained with other preprocessing than {self.name} has here; "
                "upgrade kintag, or train again"
            )
        return folder

    def check_download(self) -> None:
        """Refuse downloaded weights that differ from those published. It reads all of them."""
        if self.repository is not None:
            digest = _PRESET_DIGESTS.get((self.repository, self.revision))
            hub.check_weights(self.repository, self.folder(), digest)

    def tower(self) -> ImageTower | None:
        """Return its image tower, or None if the core cannot run that architecture."""
        return image_tower(self.folder(), self.preprocessing)

    @property
    def _name_without_side(self) -> str:
        return self.name.removesuffix(f"@{self.side}")

    def _resized(self, side: int) -> Self:
        tower = self.tower()
        if tower is None:
            raise InputError(f"{self.name} takes photos of one size; leave out @{side}")
        published = Preprocessing.read(tower.folder).width
        least = max(1, math.ceil(tower.smallest_scale * published / tower.patch)) * tower.patch
        if side % tower.patch or not least <= side <= _LARGEST_SIDE:
            raise InputError(
                f"the side of {self._name_without_side} must be a multiple of {tower.patch} "
                f"from {least} to {_LARGEST_SIDE}, got {side}"
            )
        name = f"{self._name_without_side}@{side}"
        return replace(self, name=name, preprocessing=self.preprocessing.at(side))


def _as_folder(name: str) -> Path | None:
    """Return the folder that `hf:FOLDER` names, or None if there is no such folder."""
    if not name.startswith(HUB_PREFIX) or name == HUB_PREFIX:
        return None
    path = Path(name.removeprefix(HUB_PREFIX)).expanduser()
    if not is_folder(path):
        return None
    return path.resolve()
