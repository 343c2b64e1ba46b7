"""Make a million-vector ANN benchmark set from real data, on a machine with a GPU.

    make.py sift      PHOTOS OUT  SIFT descriptors of the photographs: 128 x f32 (see pack_photos.py)
    make.py minilm    PACK   OUT  sentence embeddings: 384 x f32, unit length (see pack_minilm.py)
    make.py attention PACK   OUT  that model's keys, searched by its queries: 128 x f32, by dot product

Writes OUT/base.fbin, OUT/query.fbin (10,000 held-out rows) and OUT/truth.ibin (the 100 nearest
base rows of each query). Each file is two u32, rows and columns, then the row-major values.
OUT/metric.txt names the metric.
"""

import lzma
import sys
from multiprocessing import Pool
from pathlib import Path

import numpy as np

QUERIES, BASE = 10_000, 1_000_000


def describe(photo: Path) -> np.ndarray:
    import cv2

    cv2.setNumThreads(1)
    finder = cv2.SIFT_create(nOctaveLayers=4, contrastThreshold=0.01)
    return np.asarray(finder.detectAndCompute(cv2.imread(str(photo), cv2.IMREAD_GRAYSCALE), None)[1])


def sift(photos: Path) -> np.ndarray:
    with Pool() as pool:
        return np.concatenate(pool.map(describe, sorted(photos.glob("*.jpg")), chunksize=1))


def minilm(pack: Path) -> np.ndarray:
    import torch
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


def nearest(base: np.ndarray, queries: np.ndarray, metric: str) -> np.ndarray:
    import torch

    x, q = torch.from_numpy(base).cuda().double(), torch.from_numpy(queries).cuda().double()
    norms = (x * x).sum(1) if metric == "l2" else 0
    parts = [(norms - 2 * part @ x.T).topk(100, largest=False).indices for part in q.split(500)]
    return np.asarray(torch.cat(parts).cpu())


def write(path: Path, rows: np.ndarray) -> None:
    with path.open("wb") as file:
        np.array(rows.shape, "<u4").tofile(file)
        rows.tofile(file)


def main(kind: str, source: Path, out: Path) -> None:
    if kind == "attention":
        from attention import keys_and_queries

        (base, queries), metric = keys_and_queries(source, BASE, QUERIES), "dot"
    else:
        rows = {"sift": sift, "minilm": minilm}[kind](source)
        rows = rows[np.random.default_rng(1).permutation(len(rows))]
        queries, base, metric = rows[:QUERIES], rows[QUERIES : QUERIES + BASE], "l2"
    out.mkdir(parents=True, exist_ok=True)
    write(out / "base.fbin", base)
    write(out / "query.fbin", queries)
    write(out / "truth.ibin", nearest(base, queries, metric).astype("<u4"))
    (out / "metric.txt").write_text(metric)
    print(kind, base.shape)


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
