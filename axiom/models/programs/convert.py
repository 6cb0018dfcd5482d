"""Writes a SmolLM2 checkpoint as an 8-bit GGUF file, holding one tensor in memory at a time."""

import json
import math
import os
import sys
from importlib import import_module
from typing import Any


def read_json(path: str) -> Any:
    with open(path, encoding="utf-8") as file:
        return json.load(file)


def describe(writer: Any, config: dict[str, Any], tokenizer: dict[str, Any]) -> None:
    gguf = import_module("gguf")
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])

    ids = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.get)
    special = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens]
    )
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    # The checkpoint's own template drops a request's tools.
    with open(os.path.join(os.path.dirname(__file__), "smollm2.jinja"), encoding="utf-8") as file:
        writer.add_chat_template(file.read())


def main(packages: str, weights: str, config_path: str, tokenizer_path: str, target: str) -> None:
    sys.path.append(packages)
    gguf, numpy = import_module("gguf"), import_module("numpy")
    config = read_json(config_path)
    writer = gguf.GGUFWriter(target, "llama")
    describe(writer, config, read_json(tokenizer_path))

    with open(weights, "rb") as file:
        header_size = int.from_bytes(file.read(8), "little")
        tensors = json.loads(file.read(header_size))
    tensors.pop("__metadata__", None)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    kinds = {1: gguf.GGMLQuantizationType.F32, 2: gguf.GGMLQuantizationType.Q8_0}
    for name, tensor in tensors.items():
        if tensor["dtype"] != "BF16":
            sys.exit(f"{name} is {tensor['dtype']}, and only BF16 can be converted")
        shape, kind = tensor["shape"], kinds[len(tensor["shape"])]
        size = math.prod(gguf.quant_shape_to_byte_shape(shape, kind))
        writer.add_tensor_info(names.get_name(name, (".weight",)), shape, numpy.float32, size, kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()

    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, tensor in tensors.items():
        shape, start = tensor["shape"], 8 + header_size + tensor["data_offsets"][0]
        # A bfloat16 is the upper half of a float32.
        wide = numpy.fromfile(weights, "<u2", math.prod(shape), offset=start).astype(numpy.uint32)
        wide <<= 16
        values = wide.view(numpy.float32).reshape(shape)
        if count := heads.get(name.split(".")[-2]):
            # The checkpoint rotates a head's two halves against each other; ggml rotates neighbours.
            values = values.reshape(count, 2, -1, shape[1]).swapaxes(1, 2).reshape(shape)
        writer.write_tensor_data(gguf.quantize(values, kinds[len(shape)]))
    writer.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
