"""Any number of vectors from all-MiniLM-L6-v2, which reads two runs of five tokens from random places in the text."""

import lzma
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from tokenizers import Tokenizer
from torch import Tensor
from transformers import AutoModel

RUN, LAYER, COLUMNS, BATCH = 5, 3, 128, 1 << 15
START, END = 101, 102


class Text:
    def __init__(self, pack: Path) -> None:
        tokenizer = Tokenizer.from_file(str(pack / "model" / "tokenizer.json"))
        tokenizer.no_padding()
        tokenizer.no_truncation()
        lines = lzma.decompress((pack / "sentences.txt.xz").read_bytes()).decode().split("\n")
        pages = [" ".join(lines[at : at + 500]) for at in range(0, len(lines), 500)]
        pieces = [page.ids for page in tokenizer.encode_batch_fast(pages, add_special_tokens=False)]
        self.tokens = torch.from_numpy(np.concatenate(pieces)).cuda()
        self.model = AutoModel.from_pretrained(pack / "model").half().cuda().requires_grad_(False)

    def states(self, rows: int, seed: int) -> Iterator[tuple[Tensor, ...]]:
        """For each batch of phrases, the input of every layer, and then the output of the last."""
        rng = torch.Generator("cuda").manual_seed(seed)
        for count in (min(BATCH, rows - first) for first in range(0, rows, BATCH)):
            starts = torch.randint(len(self.tokens) - RUN, (count, 2, 1), generator=rng, device="cuda")
            words = self.tokens[starts + torch.arange(RUN, device="cuda")].flatten(1)
            ids = F.pad(F.pad(words, (1, 0), value=START), (0, 1), value=END)
            yield self.model(ids, output_hidden_states=True).hidden_states

    def phrases(self, rows: int, seed: int) -> Iterator[Tensor]:
        """The mean outputs of the third and sixth layers, side by side."""
        for states in self.states(rows, seed):
            yield F.normalize(torch.cat([F.normalize(states[layer].mean(1).float()) for layer in (3, 6)], 1)).half()

    def attention(self, projection: str, rows: int, seed: int) -> Iterator[Tensor]:
        """The `key` or `query` of four heads for one word of each phrase, in the fourth layer."""
        project = getattr(self.model.encoder.layer[LAYER].attention.self, projection)
        for states in self.states(rows, seed):
            phrase = torch.arange(len(states[LAYER]), device="cuda")
            yield project(states[LAYER][phrase, 1 + phrase % (2 * RUN)])[:, :COLUMNS].float()
