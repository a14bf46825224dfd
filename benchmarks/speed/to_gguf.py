"""Writes SmolLM3-3B for llama.cpp, so that `local_models.py` can time it: `python to_gguf.py`.

It needs `pip install gguf`, and llama.cpp's `llama-quantize` on the PATH.
"""

import json
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import gguf
from huggingface_hub import snapshot_download
from safetensors.torch import load_file

NAME, REVISION = "HuggingFaceTB/SmolLM3-3B", "fcdab600285a1a9288ed2b08a38e2499bb9cca79"
TARGET = Path("models/smollm3-3b-q4_0.gguf")


def add_shape(writer: gguf.GGUFWriter, config: dict[str, int]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def add_tokenizer(writer: gguf.GGUFWriter, folder: Path, config: dict[str, int]) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    tokens = {number: (text, gguf.TokenType.NORMAL) for text, number in tokenizer["model"]["vocab"].items()}
    for added in tokenizer["added_tokens"]:
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]] = (added["content"], kind)
    texts, kinds = zip(*(tokens[number] for number in range(config["vocab_size"])), strict=True)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("llama-bpe")
    writer.add_token_list(texts)
    writer.add_token_types(kinds)
    writer.add_token_merges([" ".join(pair) for pair in tokenizer["model"]["merges"]])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template((folder / "chat_template.jinja").read_text(encoding="utf-8"))


def add_weights(writer: gguf.GGUFWriter, folder: Path, config: dict[str, int]) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.SMOLLM3, config["num_hidden_layers"])
    half_head = config["hidden_size"] // config["num_attention_heads"] // 2
    for path in sorted(folder.glob("*.safetensors")):
        for name, tensor in load_file(path).items():
            if name.endswith(("q_proj.weight", "k_proj.weight")):
                # transformers rotates a head's two halves, and llama.cpp its neighbouring pairs.
                tensor = tensor.view(-1, 2, half_head, tensor.shape[1]).transpose(1, 2).reshape(tensor.shape)
            rounded = tensor.float() if tensor.ndim == 1 else tensor.half()
            writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), rounded.numpy())


def main() -> None:
    folder = Path(snapshot_download(NAME, revision=REVISION, allow_patterns=["*.json", "*.jinja", "*.safetensors"]))
    config = json.loads((folder / "config.json").read_bytes())
    TARGET.parent.mkdir(exist_ok=True)
    with TemporaryDirectory(dir=TARGET.parent) as drafts:
        writer = gguf.GGUFWriter(whole := Path(drafts, "f16.gguf"), "smollm3")
        add_shape(writer, config)
        add_tokenizer(writer, folder, config)
        add_weights(writer, folder, config)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
        subprocess.run(["llama-quantize", whole, TARGET, "Q4_0"], check=True)


if __name__ == "__main__":
    main()
