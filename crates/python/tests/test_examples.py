"""The programs in examples/. They download their model."""

import subprocess
import sys
from pathlib import Path
from pydoc_data.topics import topics

import pytest

ROOT = Path(__file__).parents[3]


def run(program, *arguments):
    command = [sys.executable, ROOT / "examples" / program, *arguments]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.splitlines()


@pytest.fixture
def reference(tmp_path):
    """Some pages of Python's language reference."""
    for topic in ["assert", "break", "continue", "del", "global", "lambda", "raise", "while"]:
        (tmp_path / f"{topic}.txt").write_text(topics[topic], "utf-8")
    (tmp_path / "empty.txt").touch()
    (tmp_path / "binary").write_bytes(bytes(range(256)))
    return tmp_path


def test_a_question_finds_its_page(reference):
    pages = {"How do I write an anonymous function?": "lambda.txt", "How do I throw an error?": "raise.txt"}
    lines = run("answer_questions.py", "--folder", reference, *pages)
    assert {question: lines[lines.index(question) + 1].split()[0] for question in pages} == pages


def test_an_edited_copy_is_a_duplicate_and_a_page_on_a_like_topic_is_not(reference):
    (reference / "saved").mkdir()
    edited = topics["raise"].replace("is present", "is given").replace("\n", " \n") + "\nLast edited on Monday."
    (reference / "saved/errors.md").write_text(edited, "utf-8")
    assert run("find_duplicates.py", reference) == ["saved/errors.md duplicates raise.txt", "Keep 8 of 9 files."]
