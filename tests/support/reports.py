"""Made-up recordings for the reports, and readers of what postprocess makes of them."""
import csv
import json
import math
import random
import re
from pathlib import Path
from xml.etree import ElementTree

from support.programs import PROJECT, postprocess
from support.recording import stamp, write_recording

CPU_STATES = ("user", "nice", "system", "irq", "softirq", "guest", "guest_nice", "idle", "iowait",
              "steal")


class Report:
    """Runs postprocess in `folder`, with the built-in metrics unless a file's text is given."""

    def __init__(self, folder, *arguments, metrics=None, formats="xlsx,html,charts,json",
                 **options):
        self.prefix = Path(folder) / ("out.compare" if "--compare" in arguments else "out")
        if metrics:
            (folder / "own.metrics").write_text(metrics)
            arguments += ("-m", "own.metrics")
        done = postprocess(*arguments, "-o", "out", "--formats", formats, cwd=folder, **options)
        self.stdout, self.stderr = done.stdout, done.stderr

    def path(self, ending):
        return Path(f"{self.prefix}.{ending}")

    def json(self):
        return json.loads(self.path("json").read_text())

    def findings(self):
        return self.json()["findings"]

    def csv(self, ending="csv"):
        with open(self.path(ending), newline="") as file:
            return list(csv.DictReader(file))

    def page(self):
        """The data that the page draws."""
        markup = self.path("html").read_text()
        return json.loads(re.search(r'type="application/json">(.*?)</script>', markup)[1])

    def page_part(self, kind, title):
        return next(part for part in self.page()[kind] if part["title"] == title)

    def chart_texts(self, stem):
        root = ElementTree.parse(self.path("charts") / f"{stem}.svg").getroot()
        return ["".join(text.itertext()).strip().replace("\u200b", "")
                for text in root.findall(".//{*}text")]


def report_of(folder, rows, *arguments, gauges=(), metadata=(), **options):
    write_recording(folder / "run.csv", rows, gauges, metadata)
    return Report(folder, "run.csv", *arguments, **options)


def numbers(text):
    """The values of one of the page's traces."""
    return [float(cell) if cell else None for cell in text.split(",")]


def cpu_cells(*busy, steal=0):
    """One second of CPUs that were this busy, each from 0 to 1."""
    cells = {f"cpu_{state}_ns": 0 for state in CPU_STATES}
    return {**cells, "cpus": len(busy), "cpu_busiest_ns": int(max(busy) * 1e9),
            "cpu_user_ns": int(sum(busy) * 0.8e9), "cpu_system_ns": int(sum(busy) * 0.2e9),
            "cpu_steal_ns": int(steal * 1e9),
            "cpu_idle_ns": int((len(busy) - sum(busy) - steal) * 1e9)}


def slot_cells(frontend=10, speculation=5, backend=65, retiring=20, memory=55):
    """The kernel's top-down events, from percentages."""
    shares = {"fe-bound": frontend, "bad-spec": speculation, "be-bound": backend,
              "retiring": retiring, "mem-bound": memory, "heavy-ops": retiring / 10,
              "br-mispredict": speculation * 0.9, "fetch-lat": frontend / 2}
    return {"slots": 10**10, **{f"topdown-{name}": int(share * 10**8)
                                for name, share in shares.items()}}


def write_server(path, cpus, seconds, seed=1):
    """A server that is saturated and memory bound in the middle third, with a mark at its start."""
    noise = random.Random(seed).uniform
    rows = []
    for t in range(1, seconds + 1):
        rush = seconds // 3 < t <= 2 * seconds // 3
        busy = [noise(0.94, 1) if rush or cpu == 1 else
                0.25 + 0.15 * math.sin(t / 9 + cpu / 5) + noise(0, 0.1) for cpu in range(cpus)]
        rows += [{"t": t, "scope": "cpu", "id": f"cpu{cpu}", **cpu_cells(share),
                  "cpu_busiest_ns": None} for cpu, share in enumerate(busy)]
        rows += [{"t": t, "scope": "process", "id": id, "process_cpu_ns": int(share * 1e9)}
                 for id, share in (("40@1", sum(busy) * (0.9 if rush else 0.2)),
                                   ("41@1", sum(busy) * (0.1 if rush else 0.7)))]
        backend = (62 if rush else 35) + noise(-3, 3)
        rows.append({"t": t, **cpu_cells(*busy), "net_rx_bytes": int(noise(4e7, 6e7)),
                     "net_tx_bytes": int(noise(1e7, 2e7) * (3 if rush else 1)),
                     **slot_cells(12, 6, backend, 82 - backend, backend * 0.8)})
    return write_recording(path, rows, ["cpus"], [
        "host,db-7", "entity,process,40@1,name,indexer", "entity,process,41@1,name,postgres",
        f"mark,{stamp(seconds // 3)},reindex"])


def recipes(language):
    """The blocks of docs/recipes.md in that language."""
    page = (PROJECT / "docs/recipes.md").read_text()
    return re.findall(rf"```{language}\n(.*?)\n```", page, re.S)
