"""Answers questions with the passages of a folder that are nearest to them in meaning."""

import argparse
import textwrap
from pathlib import Path

import warpline
from text import Embedder, read_folder

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("questions", nargs="+", metavar="QUESTION")
parser.add_argument("--folder", type=Path, default=Path(__file__).parents[1] / "docs", help="default: Warpline's docs")
args = parser.parse_args()

passages = [(name, passage) for name, texts in read_folder(args.folder).items() for passage in texts]
embed = Embedder()
index = warpline.Index.build([embed(passage) for _, passage in passages], metric="cosine")
distances, ids = index.search([embed(question) for question in args.questions], k=min(3, len(index)))

for question, its_distances, its_ids in zip(args.questions, distances, ids, strict=True):
    print(question)
    for distance, row in zip(its_distances, its_ids, strict=True):
        name, passage = passages[row]
        print(f"  {name} (similarity {1 - distance:.2f})")
        print(textwrap.indent(textwrap.fill(passage, 100), "    "))
