"""Gather what `make.py minilm` needs on an offline machine: a model and a million sentences.

    pack_minilm.py DIR      writes DIR/model/ (half precision) and DIR/sentences.txt.xz

Needs Debian's apt-get, and huggingface_hub, safetensors and numpy from PyPI.
"""

import gzip
import lzma
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from debian_package import unpacked
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file, save_file

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
TEXTS = {  # Debian package: its prose files
    "dict-wn": "*.dict.dz",
    "dict-foldoc": "*.dict.dz",
    "python3.11-doc": "*.rst.txt",
    "perl-doc": "*.pod",
    "linux-doc-6.1": "*.rst.gz",
    "dict-gcide": "*.dict.dz",
}
WANTED = 1_010_000


def sentences(text: str) -> Iterator[str]:
    for paragraph in re.split(r"\n\s*\n", re.sub(r"\[[^\]]{0,80}\]", " ", text)):
        for piece in re.split(r"(?<=[.!?;:])\s+", paragraph):
            words = re.findall(r"[a-z']{2,}", piece.lower())
            if len(words) >= 4:
                yield " ".join(words[:14])


def main(out: Path) -> None:
    (out / "model").mkdir(parents=True, exist_ok=True)
    for name in ("config.json", "tokenizer.json"):
        (out / "model" / name).write_bytes(Path(hf_hub_download(MODEL, name)).read_bytes())
    weights = load_file(hf_hub_download(MODEL, "model.safetensors"))
    halves = {k: v.astype("float16") if v.dtype.kind == "f" else v for k, v in weights.items()}
    save_file(halves, out / "model" / "model.safetensors", metadata={"format": "pt"})
    distinct: dict[str, None] = {}
    for package, pattern in TEXTS.items():
        with unpacked(package) as root:
            for file in sorted(f for f in root.rglob(pattern) if f.is_file()):
                raw = file.read_bytes()
                raw = gzip.decompress(raw) if file.suffix in (".gz", ".dz") else raw
                distinct.update(dict.fromkeys(sentences(raw.decode(errors="ignore"))))
        print(package, len(distinct))
    (out / "sentences.txt.xz").write_bytes(lzma.compress("\n".join(list(distinct)[:WANTED]).encode()))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
