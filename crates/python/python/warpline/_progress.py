"""The progress bar of a long call, on a terminal or in a notebook."""

import sys
import time

DELAY_SECONDS = 1.0
WIDTH = 30


class Bar:
    def __init__(self) -> None:
        self.start = time.monotonic()
        self.shown = ""
        self.is_wanted = sys.stderr is not None and ("ipykernel" in sys.modules or sys.stderr.isatty())

    def update(self, stage: str, done: int, total: int) -> None:
        seconds = time.monotonic() - self.start
        if self.is_wanted and seconds >= DELAY_SECONDS:
            share = min(done / max(total, 1), 1.0)
            self.draw(f"{seconds:4.0f}s {stage:22} [{'#' * round(share * WIDTH):{WIDTH}}] {share:4.0%}")

    def close(self) -> None:
        if self.shown:
            self.draw("")

    def draw(self, line: str) -> None:
        print(f"\r{line:{len(self.shown)}}", end="\r", file=sys.stderr, flush=True)
        self.shown = line
