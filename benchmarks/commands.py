"""Wall time of whole commands, imports included. Run it on an otherwise idle machine."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from harness import options, publish

from fil_theory.data.catalogue import load_dataset
from fil_theory.data.splits import later_half

# The child reports its own peak: a forked child's resource usage would count this process's too.
_CHILD = (
    "import re, runpy, sys\n"
    "try: runpy.run_module('fil_theory.compare', run_name='__main__')\n"
    "finally: sys.stderr.write(re.findall(r'HWM:(.*)kB', open('/proc/self/status').read())[0])"
)


def run(label: str, *arguments: object) -> tuple[dict[str, Any], str]:
    start = time.perf_counter()
    command = [sys.executable, "-c", _CHILD, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    seconds, peak = time.perf_counter() - start, int(done.stderr.split()[-1]) / 1000
    return {"compare": label, "seconds": seconds, "peak_mb": peak}, done.stdout


def main() -> None:
    folder = options(__doc__).parse_args().data_dir
    run("compile")
    rows = [run("--help", "--help")[0], run("embedded data")[0]]
    with tempfile.TemporaryDirectory() as scratch:
        X, y = load_dataset("blastchar", folder)
        table, old, new = X.assign(Churn=y), Path(scratch, "old.csv"), Path(scratch, "new.csv")
        table[:4700].drop(columns=later_half(list(X))).to_csv(old, index=False)
        table[4700:].to_csv(new, index=False)
        rows.append(run("blastchar as two files", old, new, "--target", "Churn")[0])
        rows.append(run("the same with --out", old, new, "--target", "Churn", "--out", scratch)[0])
    covtype = ["--dataset", "covtype", "--json", *(["--data-dir", folder] if folder else [])]
    (one, first), (two, second) = (
        run(f"covtype, --jobs {n}", *covtype, "--jobs", n) for n in (1, 2)
    )
    two |= {"speed_up": one["seconds"] / two["seconds"], "identical": first == second}
    publish("commands", [*rows, one, two])


if __name__ == "__main__":
    main()
