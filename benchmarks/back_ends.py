"""What the dense back end is worth: the prover with it, and with the sparse one alone.

python benchmarks/back_ends.py [FILES]
"""

import json
import statistics
import sys
import time
from contextlib import nullcontext, suppress
from pathlib import Path
from unittest.mock import patch

from prover import is_false

from sosproof import Proof, SosproofError
from sosproof.algebra.system import read
from sosproof.search.certificate import find
from sosproof.search.run.budget import Budget
from sosproof.search.settle import settle

SECONDS = 3


def seconds_to_prove(row):
    reading, started = read(row["claim"], row["assume"]), time.process_time()
    with suppress(SosproofError):
        if isinstance(settle(reading, None, Budget.of(SECONDS)), Proof):
            return time.process_time() - started
    return None


def main():
    files = sys.argv[1:] or [Path(__file__).with_name("statements.jsonl")]
    rows = [json.loads(line) for file in files for line in Path(file).read_text("utf-8").splitlines()]
    rows = [row for row in rows if not is_false(row)]
    sparse_only = patch.object(find, "_whole_cones", lambda *given: [find.SparseFace.whole(*given)])
    print("| Back ends | Rows | Proved | Median CPU s of those |\n| --- | --- | --- | --- |")
    for name, setting in (("both", nullcontext()), ("sparse alone", sparse_only)):
        with setting:
            times = [seconds for seconds in map(seconds_to_prove, rows) if seconds is not None]
        print(f"| {name} | {len(rows)} | {len(times)} | {statistics.median(times):.3f} |", flush=True)


if __name__ == "__main__":
    main()
