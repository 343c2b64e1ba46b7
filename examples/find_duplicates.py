"""Lists the text files of a folder that say nearly the same, and which of each group to keep. It deletes nothing."""

import argparse
from pathlib import Path

import numpy as np
import warpline
from text import Embedder, read_folder

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path)
parser.add_argument("--within", type=float, default=0.02, help="the largest cosine distance between duplicates")
args = parser.parse_args()

files = read_folder(args.folder)
embed = Embedder()
# A file's vector is the mean of its passages', weighted by their lengths.
vectors = [np.average(list(map(embed, texts)), axis=0, weights=list(map(len, texts))) for texts in files.values()]
first = warpline.groups(vectors, within=args.within, metric="cosine")

names = list(files)
duplicates = [(kept, row) for row, kept in enumerate(first) if kept != row]
for kept, row in sorted(duplicates):
    print(f"{names[row]} duplicates {names[kept]}")
print(f"Keep {len(names) - len(duplicates)} of {len(names)} files.")
