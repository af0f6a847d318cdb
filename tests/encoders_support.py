"""Networks of a few thousand random weights, saved as an encoder's folder."""

import json

SMALL = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
VISION = SMALL | {"intermediate_size": 16, "image_size": 32, "patch_size": 16}
MEAN, DEVIATION = [0.4, 0.5, 0.6], [0.2, 0.3, 0.4]


def save_network(folder, kind="dinov2", *, seed=0):
    import torch
    import transformers as t

    torch.manual_seed(seed)
    network = {
        "dinov2": lambda: t.Dinov2Model(t.Dinov2Config(**VISION)),
        "classifier": lambda: t.ViTForImageClassification(t.ViTConfig(**VISION)),
        "resnet": lambda: t.ResNetModel(t.ResNetConfig(hidden_sizes=[16], depths=[1])),
        "clip": lambda: t.CLIPModel(t.CLIPConfig(vision_config=VISION, text_config=SMALL)),
        "text": lambda: t.BertModel(t.BertConfig(**SMALL, vocab_size=9)),
    }[kind]()
    network.save_pretrained(folder)
    settings = {"size": 32, "image_mean": MEAN, "image_std": DEVIATION}
    (folder / "preprocessor_config.json").write_text(json.dumps(settings))
    return network.eval()
