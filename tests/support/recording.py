"""Reading and writing recordings, independently of the programs under test."""
import csv
import datetime
from pathlib import Path

START = datetime.datetime(2026, 3, 1, 12, tzinfo=datetime.timezone.utc)


def number(text):
    if text == "":
        return None
    return int(text) if text.lstrip("-").isdigit() else float(text)


class Recording:
    """`rows` are dicts whose cells are numbers, or None where they are empty."""

    def __init__(self, path):
        text = Path(path).read_text()
        lines = text[:text.rfind("\n") + 1].splitlines()
        self.metadata = list(csv.reader(line[2:] for line in lines if line.startswith("#")))
        table = csv.DictReader(line for line in lines if not line.startswith("#"))
        self.rows = [{name: cell if name in ("time", "scope", "id") else number(cell)
                      for name, cell in row.items()} for row in table]
        self.columns = table.fieldnames

    def lines(self, key):
        return [line[1:] for line in self.metadata if line[0] == key]

    def value(self, key):
        found = self.lines(key)
        return found[0][0] if found else None

    def skipped(self):
        return dict(self.lines("skipped"))

    def select(self, scope="system", id=None):
        return [row for row in self.rows if row["scope"] == scope and id in (None, row["id"])]

    def ids(self, scope):
        return list(dict.fromkeys(row["id"] for row in self.select(scope)))

    def series(self, column, scope="system", id=None):
        return [row[column] for row in self.select(scope, id)]

    def total(self, column, scope="system", id=None):
        cells = [cell for cell in self.series(column, scope, id) if cell is not None]
        return sum(cells) if cells else None


def stamp(seconds):
    return (START + datetime.timedelta(seconds=seconds)).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def write_recording(path, rows, gauges=(), metadata=(), ended=True):
    """Writes rows such as {"t": 1, "scope": "cpu", "id": "cpu0", "cycles": 5}.

    `t` is the interval's end in seconds from START. The scope is the system and `dt_ns` one second
    unless given. `metadata` holds whole lines without the "# ".
    """
    fixed = ["time", "dt_ns", "scope", "id"]
    names = list(dict.fromkeys(name for row in rows for name in row if name not in fixed + ["t"]))
    with open(path, "w", newline="") as out:
        header = ["countertop,1", f"start,{stamp(0)}", "interval_ns,1000000000", *metadata,
                  *(f"column,{name},gauge,," for name in gauges)]
        out.writelines(f"# {line}\n" for line in header)
        table = csv.DictWriter(out, fixed + names, extrasaction="ignore", lineterminator="\n")
        table.writeheader()
        table.writerows({"time": stamp(row["t"]), "dt_ns": 10**9, "scope": "system", **row}
                        for row in rows)
        if ended:
            out.write(f"# end,{stamp(rows[-1]['t'] if rows else 0)},timeout\n")
    return path
