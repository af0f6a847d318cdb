"""Networks of a few thousand random weights, saved as an encoder's folder."""

import json
import os
from pathlib import Path

from kintag.features.encoders import encoder

SMALL = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
VISION = SMALL | {"intermediate_size": 16, "image_size": 32, "patch_size": 8}
MEAN, DEVIATION = [0.4, 0.5, 0.6], [0.2, 0.3, 0.4]
WORDS = ["<pad>", "</s>", "<unk>", "a", "brown", "dog"]


def unload_networks():
    """Have the next call load its network from disk, as a new process would."""
    encoder._network.cache_clear()


def packed_files():
    """The files in the cache's folder for packed weights."""
    return list(Path(os.environ["KINTAG_CACHE"]).glob("encoders/*"))


def save_network(folder, kind="dinov2", *, seed=0, **settings):
    import torch
    import transformers as t

    torch.manual_seed(seed)
    vision = VISION | settings
    text = SMALL | {"intermediate_size": 16, "vocab_size": 6, "max_position_embeddings": 12}
    network = {
        "dinov2": lambda: t.Dinov2Model(t.Dinov2Config(**vision)),
        "dinov2 classifier": lambda: t.Dinov2ForImageClassification(t.Dinov2Config(**vision)),
        "siglip": lambda: t.SiglipModel(t.SiglipConfig(vision_config=vision, text_config=text)),
        "siglip tower": lambda: t.SiglipVisionModel(t.SiglipVisionConfig(**vision)),
        "classifier": lambda: t.ViTForImageClassification(t.ViTConfig(**vision)),
        "resnet": lambda: t.ResNetModel(t.ResNetConfig(hidden_sizes=[16], depths=[1])),
        "clip": lambda: t.CLIPModel(t.CLIPConfig(vision_config=vision, text_config=SMALL)),
        "text": lambda: t.BertModel(t.BertConfig(**SMALL, vocab_size=9)),
    }[kind]()
    if kind.startswith(("dinov2", "siglip")):
        # As they start out, biases are 0 and gains 1, which would hide a tensor left unread.
        for name, tensor in network.named_parameters():
            spread = 0.7 / tensor[0].numel() ** 0.5 if tensor.ndim > 1 else 0.2
            tensor.data += torch.randn_like(tensor) * (1 if "position" in name else spread)
    network.save_pretrained(folder)
    preprocessing = {"size": 32, "image_mean": MEAN, "image_std": DEVIATION}
    (folder / "preprocessor_config.json").write_text(json.dumps(preprocessing))
    if kind == "siglip":
        save_tokenizer(folder)
    return network.eval()


def save_tokenizer(folder):
    from tokenizers import Tokenizer, models, pre_tokenizers, processors

    tokenizer = Tokenizer(models.WordLevel({word: at for at, word in enumerate(WORDS)}, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.TemplateProcessing("$A </s>", None, [("</s>", 1)])
    tokenizer.save(str(folder / "tokenizer.json"))
