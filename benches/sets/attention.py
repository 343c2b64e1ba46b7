"""A transformer's attention keys, and the queries that attend to them: queries that do not resemble the rows.

all-MiniLM-L6-v2 reads phrases of two runs of five tokens from random places in the text. A vector is four heads of
one word of a phrase, in the fourth layer.
"""

import lzma
from pathlib import Path

import numpy as np
import torch
from tokenizers import Tokenizer
from transformers import AutoModel

RUN, LAYER, COLUMNS, BATCH = 5, 3, 128, 1 << 15
START, END = 101, 102


def tokens_of(pack: Path) -> torch.Tensor:
    tokenizer = Tokenizer.from_file(str(pack / "model" / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    lines = lzma.decompress((pack / "sentences.txt.xz").read_bytes()).decode().split("\n")
    pages = [" ".join(lines[at : at + 500]) for at in range(0, len(lines), 500)]
    pieces = [page.ids for page in tokenizer.encode_batch_fast(pages, add_special_tokens=False)]
    return torch.from_numpy(np.concatenate(pieces)).cuda()


def keys_and_queries(pack: Path, keys: int, queries: int) -> tuple[np.ndarray, np.ndarray]:
    tokens, model = tokens_of(pack), AutoModel.from_pretrained(pack / "model").half().cuda()
    heads = model.encoder.layer[LAYER].attention.self

    def projected(projection: torch.nn.Module, rows: int, seed: int) -> np.ndarray:
        rng, parts = torch.Generator("cuda").manual_seed(seed), []
        for count in (min(BATCH, rows - first) for first in range(0, rows, BATCH)):
            starts = torch.randint(len(tokens) - RUN, (count, 2, 1), generator=rng, device="cuda")
            words = tokens[starts + torch.arange(RUN, device="cuda")].flatten(1)
            ids = torch.nn.functional.pad(torch.nn.functional.pad(words, (1, 0), value=START), (0, 1), value=END)
            states, phrase = model(ids, output_hidden_states=True).hidden_states[LAYER], torch.arange(count).cuda()
            parts.append(projection(states[phrase, 1 + phrase % (2 * RUN)])[:, :COLUMNS].float())
        return np.asarray(torch.cat(parts).cpu())

    with torch.inference_mode():
        return projected(heads.key, keys, 1), projected(heads.query, queries, 2)
