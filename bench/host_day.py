"""The compressed bytes that a default recording takes for one host and day, at 1 s."""
import argparse
import os
import subprocess
import tempfile
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[1]
COLLECT = Path(os.environ.get("COUNTERTOP_BUILD", PROJECT / "build")) / "collect"
SECONDS_PER_DAY = 86400


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rotate", type=int, default=60, help="seconds in a segment")
    parser.add_argument("--segments", type=int, default=2)
    options = parser.parse_args()
    seconds = options.rotate * options.segments
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([COLLECT, "-q", "-o", folder, "--rotate", str(options.rotate),
                        "--timeout", str(seconds)], check=True)
        segments = sorted(Path(folder).iterdir())
        packed = sum(segment.stat().st_size for segment in segments)
        plain = subprocess.run(["zstd", "-dc", *segments], capture_output=True, check=True).stdout
    table = [line for line in plain.splitlines() if not line.startswith(b"#")]
    rows = (len(table) - len(segments)) / seconds
    megabytes_per_day = SECONDS_PER_DAY / seconds / 1e6
    print(f"{table[0].count(b',') + 1} columns, {rows:.0f} rows a second, "
          f"{len(segments)} segments of {options.rotate} s")
    print(f"a host-day: {packed * megabytes_per_day:.1f} MB compressed, "
          f"{len(plain) * megabytes_per_day:.0f} MB plain")


if __name__ == "__main__":
    main()
