"""``itlrs sonar detect`` on long recordings, made by repeating the real ones' packets."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from protocols import DATA

#: How long each took to record, in seconds.
RECORDINGS = {"scotsman-iver2": 52.2, "Demowreck": 105.5}
MODEL = Path(__file__).parents[1] / "tests" / "fixtures" / "model-1.npz"
COMMAND = [sys.executable, "-c", "from itlrs.cli import main; main()", "sonar", "detect"]


def measured(*words):
    """Seconds, and the peak megabytes of the one process that a single file takes."""
    start = time.perf_counter()
    with subprocess.Popen([*COMMAND, *words], stdout=subprocess.DEVNULL) as run:
        _, status, usage = os.wait4(run.pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_maxrss / 1024


if __name__ == "__main__":
    sizes = [float(word) * 1e9 for word in sys.argv[1:]] or [2e8, 2e9]
    print("| Pings from | GB | Model | Seconds | Times real time | Peak MB |")
    for name, seconds in RECORDINGS.items():
        content = (DATA / "xtf" / f"{name}.xtf").read_bytes()
        for size in sizes:
            with tempfile.TemporaryDirectory() as folder:
                path, repeats = Path(folder, "long.xtf"), round(size / len(content))
                with path.open("wb") as file:
                    file.writelines([content[:1024], *[content[1024:]] * repeats])
                for model in [], ["--model", MODEL]:
                    taken, peak = measured(path, "-o", Path(folder, "out"), *model)
                    cells = name, size / 1e9, "yes" if model else "no", f"{taken:.1f}"
                    speed = f"{repeats * seconds / taken:,.0f}"
                    print("|", " | ".join(map(str, (*cells, speed, round(peak)))), "|", flush=True)
