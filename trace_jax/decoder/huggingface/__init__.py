"""Opening a Hugging Face Llama or GPT-2 as a `Decoder`, with neither PyTorch nor transformers."""

from trace_jax.decoder.huggingface.folders import is_huggingface_folder, load_huggingface, noise_without_special_tokens
from trace_jax.decoder.huggingface.llama import stored_tensors

__all__ = ["is_huggingface_folder", "load_huggingface", "noise_without_special_tokens", "stored_tensors"]
