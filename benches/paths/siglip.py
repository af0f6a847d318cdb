"""The functions that need SigLIP, beside the same network in torch."""

from functools import cache

import numpy as np
from PIL import Image

import kintag
from harness import THREADS, data_folder
from paths import Race, row
from workload import corel_photos

TORCH = "transformers, bfloat16"


@cache
def torch_siglip():
    """The network of `best`, and its tokenizer."""
    import torch
    import transformers
    from tokenizers import Tokenizer

    from kintag.features.encoders import Checkpoint

    transformers.utils.logging.disable_progress_bar()
    transformers.utils.logging.set_verbosity_error()
    torch.set_num_threads(THREADS)
    folder = Checkpoint.fetch("best").folder()
    network = transformers.AutoModel.from_pretrained(folder, dtype=torch.bfloat16)
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.enable_padding(length=64)
    return network.eval().requires_grad_(False), tokenizer


def torch_texts(texts):
    import torch

    network, tokenizer = torch_siglip()
    tokens = torch.tensor([text.ids for text in tokenizer.encode_batch(texts)])
    return network.text_model(tokens).pooler_output


@row("Texts to vectors", peer=TORCH, covers=["extract_text"], sizes={"1 text": 1, "32 texts": 32})
def encoding_texts(count):
    texts = [f"a photo of {word}." for word in corel_photos().words[:count]]
    torch_siglip()
    kintag.extract_text(texts)  # Both networks are loaded before the clock starts.
    return Race(lambda: kintag.extract_text(texts, threads=THREADS), lambda: torch_texts(texts))


@row(
    "`locate` a word",
    peer=TORCH,
    covers=["Annotator.locate"],
    sizes={
        "a Corel file": "corel5k/images/1000/1000.jpeg",
        "a camera JPEG": "camera/Canon EOS 5D.jpg",
    },
)
def locating(name):
    """The peer has the word's vector ready, and pools each patch alone."""
    import torch

    photo = data_folder() / name
    annotator = kintag.Annotator("best", threads=THREADS).fit(words=["sky"])
    (network, _), [word] = torch_siglip(), torch_texts(["a photo of sky."])

    def theirs():
        with Image.open(photo) as image:
            image.draft("RGB", (448, 448))
            pixels = np.asarray(image.convert("RGB").resize((224, 224), Image.BILINEAR))
        pixels = torch.from_numpy(pixels / 127.5 - 1).permute(2, 0, 1)[None].to(network.dtype)
        [patches] = network.vision_model(pixels).last_hidden_state
        return network.vision_model.head(patches[:, None]) @ word

    return Race(lambda: annotator.locate(photo, "sky"), theirs)
