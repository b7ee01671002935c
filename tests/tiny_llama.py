"""A Hugging Face Llama folder of 13 event types."""

import json

import numpy as np
from safetensors.numpy import save_file

BASE = {
    "model_type": "llama",
    "vocab_size": 13,
    "hidden_size": 16,
    "intermediate_size": 24,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "max_position_embeddings": 64,
}


def write_llama(folder, changes=None, dtype=np.float32, shards=1):
    config = BASE | (changes or {})
    heads, head_width = config["num_attention_heads"], config.get("head_dim", 8)
    queries, keys = heads * head_width, config.get("num_key_value_heads", heads) * head_width
    layer = {"input_layernorm": (16,), "post_attention_layernorm": (16,), "self_attn.o_proj": (16, queries)}
    layer |= {"self_attn.q_proj": (queries, 16), "self_attn.k_proj": (keys, 16), "self_attn.v_proj": (keys, 16)}
    layer |= {"mlp.gate_proj": (24, 16), "mlp.up_proj": (24, 16), "mlp.down_proj": (16, 24)}
    shapes = {f"model.layers.{index}.{name}": shape for index in range(2) for name, shape in layer.items()}
    shapes |= {"model.embed_tokens": (config["vocab_size"], 16), "model.norm": (16,)}
    shapes |= {} if config.get("tie_word_embeddings") else {"lm_head": (config["vocab_size"], 16)}
    rng = np.random.default_rng(0)
    weights = {
        f"{name}.weight": rng.normal(len(shape) == 1, 0.3, shape).astype(dtype) for name, shape in shapes.items()
    }

    files = {
        name: f"part-{i % shards}.safetensors" if shards > 1 else "model.safetensors" for i, name in enumerate(weights)
    }
    for file in set(files.values()):
        save_file({name: weights[name] for name in files if files[name] == file}, folder / file, {"format": "pt"})
    if shards > 1:
        (folder / "model.safetensors.index.json").write_text(json.dumps({"metadata": {}, "weight_map": files}))
    (folder / "config.json").write_text(json.dumps(config))
    return config, {name.removesuffix(".weight"): tensor.astype(float) for name, tensor in weights.items()}
