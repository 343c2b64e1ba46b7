"""What the examples share: reading a folder as passages, and embedding them with a small pretrained model."""

import re
import sys
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from onnxruntime import InferenceSession
from tokenizers import Tokenizer, Truncation

MODEL = "Xenova/all-MiniLM-L6-v2"  # sentence-transformers/all-MiniLM-L6-v2, in ONNX.
MOST_TOKENS = 256
LEAST_WORDS, MOST_WORDS = 30, 150
SUFFIXES = ("", ".txt", ".md", ".rst")


def passages_of(text: str) -> list[str]:
    """Paragraphs, with short ones joined to the next and long ones split."""
    passages: list[list[str]] = []
    for words in map(str.split, re.split(r"\n\s*\n", text)):
        if passages and len(passages[-1]) < LEAST_WORDS:
            words = passages.pop() + words
        passages += [words[start : start + MOST_WORDS] for start in range(0, len(words), MOST_WORDS)]
    return [" ".join(words) for words in passages]


def read_folder(folder: Path) -> dict[str, list[str]]:
    """The passages of each text file under the folder, by its name there. Hidden and binary files are left out."""
    files = {}
    for path in sorted(folder.rglob("*")):
        name = path.relative_to(folder)
        if path.suffix in SUFFIXES and path.is_file() and not any(part.startswith(".") for part in name.parts):
            text = path.read_text("utf-8", errors="replace")
            if text.strip() and "\0" not in text:
                files[str(name)] = passages_of(text)
    return files or sys.exit(f"{folder} holds no text: no .txt, .md or .rst file, and none without an extension")


class Embedder:
    def __init__(self) -> None:
        tokenizer = Tokenizer.from_pretrained(MODEL)
        tokenizer.padding, tokenizer.truncation = None, Truncation(max_length=MOST_TOKENS)
        self.tokenizer = tokenizer.compile()
        self.model = InferenceSession(hf_hub_download(MODEL, "onnx/model_quantized.onnx"))

    def __call__(self, text: str) -> NDArray[np.float32]:
        """The mean of its tokens' vectors."""
        ids = np.array([self.tokenizer.encode(text).ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        return np.asarray(self.model.run(None, inputs)[0][0].mean(axis=0))
