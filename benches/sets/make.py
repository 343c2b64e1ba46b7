"""Make an ANN benchmark set from real data, on a machine with a GPU.

    make.py sift      PHOTOS OUT         SIFT descriptors of the photographs: 128 x f32 (see pack_photos.py)
    make.py minilm    PACK   OUT         sentence embeddings: 384 x f32, unit length (see pack_minilm.py)
    make.py attention PACK   OUT [ROWS]  that model's keys, searched by its queries: 128 x f32, by dot product
    make.py phrases   PACK   OUT [ROWS]  embeddings of spliced sentences: 768 x f16, unit length
    make.py patches   PHOTOS OUT [ROWS]  gradient histograms of warped patches: 128 x u8

A set has a million rows, or ROWS. Writes OUT/base.fbin, .f16bin or .u8bin, OUT/query.fbin (10,000 held-out rows) and
OUT/truth.ibin (the 100 nearest base rows of each query). Each file is two u32, rows and columns, then the row-major
values. OUT/metric.txt names the metric.
"""

import lzma
import sys
from collections.abc import Iterable
from multiprocessing import Pool
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

QUERIES, BASE, NEAREST = 10_000, 1_000_000, 100
EXTENSIONS = {torch.float32: "fbin", torch.float16: "f16bin", torch.uint8: "u8bin"}


def describe(photo: Path) -> np.ndarray:
    import cv2

    cv2.setNumThreads(1)
    finder = cv2.SIFT_create(nOctaveLayers=4, contrastThreshold=0.01)
    return np.asarray(finder.detectAndCompute(cv2.imread(str(photo), cv2.IMREAD_GRAYSCALE), None)[1])


def sift(photos: Path) -> np.ndarray:
    with Pool() as pool:
        return np.concatenate(pool.map(describe, sorted(photos.glob("*.jpg")), chunksize=1))


def minilm(pack: Path) -> np.ndarray:
    from tokenizers import Tokenizer
    from transformers import AutoModel

    lines = sorted(lzma.decompress((pack / "sentences.txt.xz").read_bytes()).decode().split("\n"), key=len)
    tokenizer = Tokenizer.from_file(str(pack / "model" / "tokenizer.json"))
    tokenizer.enable_truncation(32)
    tokenizer.enable_padding(pad_to_multiple_of=8)
    model = AutoModel.from_pretrained(pack / "model").half().cuda()
    rows = []
    with torch.inference_mode():
        for start in range(0, len(lines), 16_384):
            ids = torch.from_numpy(
                np.array([e.ids for e in tokenizer.encode_batch_fast(lines[start : start + 16_384])])
            ).cuda()
            states = model(ids, attention_mask=ids > 0).last_hidden_state.float()
            rows.append(torch.nn.functional.normalize((states * (ids > 0)[..., None]).sum(1)))
    return np.asarray(torch.cat(rows).cpu())


def generate(kind: str, source: Path, count: int) -> tuple[Iterable[Tensor], Tensor]:
    """The base, in chunks, and the queries."""
    if kind == "patches":
        from patches import Patches

        patches = Patches(source)
        return patches.chunks(count, 1), next(patches.chunks(QUERIES, 2))
    if kind in ("phrases", "attention"):
        from spliced_text import Text

        text = Text(source)
        if kind == "phrases":
            return text.phrases(count, 1), next(text.phrases(QUERIES, 2))
        return text.attention("key", count, 1), next(text.attention("query", QUERIES, 2))
    rows = {"sift": sift, "minilm": minilm}[kind](source)
    shuffled = torch.from_numpy(rows[np.random.default_rng(1).permutation(len(rows))]).cuda()
    return [shuffled[QUERIES : QUERIES + count]], shuffled[:QUERIES]


class Truth:
    """The nearest rows so far of each query, in f64, as the base goes by."""

    def __init__(self, queries: Tensor, metric: str) -> None:
        self.queries, self.square_weight, self.seen = queries.double(), -0.5 if metric == "l2" else 0.0, 0
        self.scores = self.queries[:, :0]
        self.ids = self.scores.long()

    def add(self, chunk: Tensor) -> None:
        for rows in (part.double() for part in chunk.split(1 << 16)):
            scores = torch.addmm(self.square_weight * (rows * rows).sum(1), self.queries, rows.T)
            scores, ids = scores.topk(min(NEAREST, len(rows)))
            scores, ids = torch.cat([self.scores, scores], 1), torch.cat([self.ids, ids + self.seen], 1)
            self.scores, order = scores.topk(min(NEAREST, scores.shape[1]))
            self.ids, self.seen = ids.gather(1, order), self.seen + len(rows)


def write(path: Path, rows: Tensor) -> None:
    path.write_bytes(np.array(rows.shape, "<u4").tobytes() + rows.cpu().numpy().tobytes())


def main(kind: str, source: Path, out: Path, count: int = BASE) -> None:
    (base, queries), metric = generate(kind, source, count), "dot" if kind == "attention" else "l2"
    truth = Truth(queries, metric)
    out.mkdir(parents=True, exist_ok=True)
    with (out / f"base.{EXTENSIONS[queries.dtype]}").open("wb") as file:
        file.seek(8)
        for chunk in base:
            values = chunk.contiguous().cpu().numpy()
            # The GPU works on this while the host writes.
            truth.add(chunk)
            file.write(values.data)
        file.seek(0)
        file.write(np.array([truth.seen, queries.shape[1]], "<u4").tobytes())
    write(out / "query.fbin", queries.float())
    write(out / "truth.ibin", truth.ids.int())
    (out / "metric.txt").write_text(metric)
    print(kind, (truth.seen, queries.shape[1]))


if __name__ == "__main__":
    if len(sys.argv) not in (4, 5):
        sys.exit(__doc__)
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]), *map(int, sys.argv[4:]))
