import io
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from warpline import Index, _progress

START = """
import os, signal, sys, threading, time
import numpy as np, warpline
rows = np.random.default_rng(1).standard_normal((100_000, 32), np.float32)
"""


def run(*arguments, cwd=None):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, timeout=300, cwd=cwd)
    return done.returncode, done.stdout, done.stderr


def test_the_command_and_the_package_share_files(rows, tmp_path):
    np.save(tmp_path / "a.npy", rows)
    Index.build(rows, ids=[f"r{at}" for at in range(60)]).save(tmp_path / "a.index")
    status, output, _ = run("-m", "warpline", "search", "a.index", "a.npy", "-k1", cwd=tmp_path)
    assert (status, output.splitlines()[-1].split()[2]) == (0, "r59")
    assert run("-m", "warpline", "build", "a.npy", "-o", "b.index", cwd=tmp_path)[0] == 0
    assert len(Index.open(tmp_path / "b.index")) == 60
    assert run("-m", "warpline", "search", "absent", "a.npy")[0] == 1


def test_threads_share_an_index(rows):
    index = Index.build(rows[:1], ids=["0"])

    def add_and_find(at):
        index.add(rows[at : at + 1], [str(at)])
        return index.search(rows[at], 1)[1][0]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(add_and_find, range(60))) == [str(at) for at in range(60)]


def test_ctrl_c_cancels_a_change_and_other_threads_run_meanwhile():
    script = """
index = warpline.Index.build(rows[:5], device="cpu")
rows = np.random.default_rng(2).standard_normal((1_000_000, 32), np.float32)
threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
try:
    index.add(rows)
except KeyboardInterrupt:
    print(len(index))
"""
    assert run("-c", START + script) == (0, "5\n", "")


def test_a_forked_child_gets_an_error():
    script = """
index = warpline.Index.build(rows[:5])
if os.fork() == 0:
    try:
        index.search(rows[:9])
    except RuntimeError as error:
        print("spawn" in str(error))
else:
    os.wait()
"""
    assert run("-Wignore", "-c", START + script) == (0, "True\n", "")


def test_the_interpreter_exits_while_a_daemon_thread_builds():
    script = "threading.Thread(target=lambda: [warpline.Index.build(rows) for _ in range(99)], daemon=True).start()"
    assert run("-c", f"{START}{script}\ntime.sleep(0.5)") == (0, "", "")


def test_progress_is_shown_only_on_a_terminal(monkeypatch):
    rows = np.random.default_rng(1).standard_normal((30_000, 32), np.float32)
    monkeypatch.setattr(_progress, "DELAY_SECONDS", 0)
    for is_terminal in [True, False]:
        screen = io.StringIO()
        screen.isatty = is_terminal.__bool__
        monkeypatch.setattr(sys, "stderr", screen)
        Index.build(rows, device="cpu")
        assert ("%" in screen.getvalue()) == is_terminal
