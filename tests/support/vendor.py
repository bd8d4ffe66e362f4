"""The vendors' own tables, read and evaluated with no help from the programs under test.

A vendor's formula is turned into Python and run by Python. It asks for its events and constants
by the vendor's names; `column_name` gives the name that a recording has for each.
"""
import dataclasses
import functools
import json
import re

from support.programs import SHARED

REFERENCE = SHARED / "reference"

COLUMN_NAMES = {
    "CPU_CLK_UNHALTED.THREAD": "cycles", "CPU_CLK_UNHALTED.CORE": "cycles",
    "ls_not_halted_cyc": "cycles", "CPU_CYCLES": "cycles",
    "INST_RETIRED.ANY": "instructions", "ex_ret_instr": "instructions",
    "INST_RETIRED": "instructions", "CPU_CLK_UNHALTED.REF_TSC": "ref-cycles", "TSC": "tsc",
    "TOPDOWN.SLOTS": "slots", "TOPDOWN.SLOTS:perf_metrics": "slots",
    "PERF_METRICS.RETIRING": "topdown-retiring",
    "PERF_METRICS.BAD_SPECULATION": "topdown-bad-spec",
    "PERF_METRICS.FRONTEND_BOUND": "topdown-fe-bound",
    "PERF_METRICS.BACKEND_BOUND": "topdown-be-bound",
    "PERF_METRICS.HEAVY_OPERATIONS": "topdown-heavy-ops",
    "PERF_METRICS.BRANCH_MISPREDICTS": "topdown-br-mispredict",
    "PERF_METRICS.FETCH_LATENCY": "topdown-fetch-lat",
    "PERF_METRICS.MEMORY_BOUND": "topdown-mem-bound",
}


def column_name(event):
    event = re.sub(r"^cpu@(.*),cmask=(\w+)@$", lambda m: f"{m[1]}:c{int(m[2], 0)}", event)
    return COLUMN_NAMES.get(event, event)


def load(path):
    return json.loads((REFERENCE / path).read_text())


@dataclasses.dataclass
class Metric:
    """`code` is Python in which `v("NAME")` stands for an event, a constant or another metric."""
    name: str
    code: str
    parent: str = None
    scale: float = 1

    @functools.cached_property
    def compiled(self):
        return compile(self.code, self.name, "eval")

    @property
    def inputs(self):
        return list(dict.fromkeys(re.findall(r'v\("([^"]*)"\)', self.code)))


def evaluate(metrics, name, value_of, scaled=True):
    """The value of `metrics[name]`, or None if it divides by zero.

    `value_of(NAME)` supplies events and constants. As in perf, a metric that another one uses
    enters it without its scale.
    """
    def run(metric):
        def v(item):
            return run(metrics[item]) if item in metrics and item != metric.name else value_of(item)
        functions = {"min": min, "max": max, "d_ratio": lambda a, b: a / b if b else 0}
        return eval(metric.compiled, {"__builtins__": {}, "v": v, **functions})
    try:
        return run(metrics[name]) * (metrics[name].scale if scaled else 1)
    except ZeroDivisionError:
        return None


def intel_metrics(path):
    """A perfmon metrics file. `a[0]` asks for "NAME[0]", an undeclared constant for its word."""
    def convert(entry):
        names = {item["Alias"]: item["Name"] for item in entry["Events"] + entry["Constants"]}

        def word(match):
            if match[1] in ("if", "else", "min", "max"):
                return match[0]
            name = names.get(match[1], match[1])
            return name if name.isdigit() else f'v("{name}{match[2] or ""}")'
        formula = re.sub(r"([<>]) =", r"\1=", entry["Formula"])
        formula = re.sub(r"(?<![\w.])([A-Za-z]\w*)(\[\d+\])?", word, formula)
        code = formula.replace("&", " and ").replace("|", " or ").strip()
        return Metric(entry["MetricName"], code, entry.get("ParentCategory"))
    return {entry["MetricName"]: convert(entry) for entry in load(path)["Metrics"]}


PERF_WORD = re.compile(r"""(?<![\w.])(
    (?:source_count|has_event|strcmp_cpuid_str)\([^()]*\)
  | \w+@(?:\\.|[^@])*@\w*
  | \#?[A-Za-z_](?:\\.|[\w.:])*)""", re.VERBOSE)


def perf_code(formula):
    """perf's dialect. "#slots" and calls such as "source_count(X)" are asked for as written."""
    def word(match):
        if match[0] in ("if", "else", "min", "max", "d_ratio"):
            return match[0]
        return 'v("%s")' % match[0].replace("\\", "")
    return PERF_WORD.sub(word, formula).strip()


def kernel_entries(path, standard=()):
    """A pmu-events file or folder, with each ArchStdEvent filled in from the `standard` files."""
    common = {(entry.get("EventName") or entry["MetricName"]).lower(): entry
              for file in standard for entry in load(file)}
    path = REFERENCE / path
    files = sorted(path.glob("*.json")) if path.is_dir() else [path]
    return [{**common.get(entry.get("ArchStdEvent", "").lower(), {}), **entry}
            for file in files for entry in load(file)]


def kernel_metrics(path, standard=()):
    """Of two metrics with one name, the first is kept."""
    metrics = {}
    for entry in kernel_entries(path, standard):
        if "MetricName" in entry:
            scale = re.match(r"[\d.]+(e-?\d+)?", entry.get("ScaleUnit") or "1")[0]
            metrics.setdefault(entry["MetricName"], Metric(
                entry["MetricName"], perf_code(entry["MetricExpr"]), scale=float(scale)))
    return metrics


def arm_metrics(path):
    """A telemetry specification."""
    table = load(path)
    tree = table["methodologies"]["topdown_methodology"]["decision_tree"]["metrics"]
    parents = {child: node["name"] for node in tree for child in node["next_items"]}
    return {name: Metric(name, perf_code(entry["formula"]), parents.get(name))
            for name, entry in table["metrics"].items()}


@dataclasses.dataclass
class Event:
    """`terms` are perf's, without those that are 0. `counters` is None if any counter will do."""
    pmu: str
    terms: dict
    counters: list = None
    alone: bool = False

    def __post_init__(self):
        self.terms = {term: value for term, value in self.terms.items() if value}


def field(entry, key):
    """A table's number: the first of a pair, and 0 for each of the ways to say "none"."""
    text = entry.get(key, "0").split(",")[0].strip()
    return 0 if text in ("", "null", "na") else int(text, 16 if "x" in text.lower() else 10)


def counter_limit(entry, most):
    text = entry.get("CounterHTOff", entry["Counter"])
    counters = [int(number) for number in text.split(",")] if text[0].isdigit() else []
    return counters if 0 < len(counters) < most else None


def intel_core_event(entry):
    keys = {"event": "EventCode", "umask": "UMask", "cmask": "CounterMask", "edge": "EdgeDetect",
            "inv": "Invert", "any": "AnyThread"}
    terms = {term: field(entry, key) for term, key in keys.items()}
    register = {0x3f6: "ldlat", 0x3f7: "frontend"}.get(field(entry, "MSRIndex"), "offcore_rsp")
    terms[register] = field(entry, "MSRValue")
    return Event("cpu", terms, counter_limit(entry, 8), field(entry, "TakenAlone") == 1)


def intel_uncore_event(entry):
    unit = entry["Unit"].lower()
    unit = {"cbo": "cbox", "sbo": "sbox", "qpi ll": "qpi", "upi ll": "upi"}.get(unit, unit)
    terms = {"event": field(entry, "EventCode") | field(entry, "ExtSel") << 8,
             "umask": field(entry, "UMaskExt") << 8 | field(entry, "UMask"),
             "ch_mask": field(entry, "PortMask"), "fc_mask": field(entry, "FCMask")}
    return Event(f"uncore_{unit}", terms, counter_limit(entry, 4))


def amd_event(entry):
    keys = {"event": "EventCode", "umask": "UMask", "enallcores": "EnAllCores",
            "enallslices": "EnAllSlices", "sliceid": "SliceId", "threadmask": "ThreadMask",
            "rdwrmask": "RdWrMask"}
    pmu = {"L3PMC": "amd_l3", "DFPMC": "amd_df", "UMCPMC": "amd_umc"}.get(entry.get("Unit"), "cpu")
    return Event(pmu, {term: field(entry, key) for term, key in keys.items()})


def modifier_terms(modifier):
    if match := re.fullmatch(r"([ceiu])(0x\w+|\d+)", modifier):
        return {{"c": "cmask", "e": "edge", "i": "inv", "u": "umask"}[match[1]]: int(match[2], 0)}
    key, value = modifier.split("=")
    value = int(value, 0)
    return {"ocr_msr_val": {"offcore_rsp": value}, "filter1": {"config1": value << 32},
            "opc": {"filter_opc": value}, "tid": {"tid_en": 1, "filter_tid": value}}[key]


@dataclasses.dataclass(frozen=True)
class Cpu:
    """`table` is where its tables are, in the way that each vendor's reader below takes it."""
    name: str
    vendor: str
    cpu_id: str
    table: str

    @functools.cached_property
    def events(self):
        if self.vendor == "amd":
            return {entry["EventName"]: amd_event(entry) for entry in kernel_entries(self.table)
                    if "EventName" in entry}
        if self.vendor == "arm":
            return {name: Event("cpu", {"event": int(entry["code"], 16)})
                    for name, entry in load(self.table)["events"].items()}
        return {entry["EventName"]: read(entry)
                for part, read in (("core", intel_core_event), ("uncore", intel_uncore_event))
                for entry in load(f"{self.table.format('events')}_{part}.json")["Events"]}

    @functools.cached_property
    def metrics(self):
        if self.vendor == "intel":
            return intel_metrics(f"{self.table.format('metrics')}_metrics.json")
        return (kernel_metrics if self.vendor == "amd" else arm_metrics)(self.table)

    def event(self, name):
        """The event with its modifiers (`:c1`) applied, or None if the table lacks it."""
        base, *modifiers = name.split(":")
        if base not in self.events:
            return None
        terms = dict(self.events[base].terms)
        for modifier in modifiers:
            terms.update(modifier_terms(modifier))
        return dataclasses.replace(self.events[base], terms=terms)


def intel(name, model, file, stepping=0):
    return Cpu(name, "intel", f"vendor=GenuineIntel family=6 model={model:#x} stepping={stepping}",
               f"intel/{name.upper()}/{{}}/{file}")


def amd(name, family, model):
    return Cpu(name, "amd", f"vendor=AuthenticAMD family={family} model={model:#x} stepping=1",
               f"amd/amd{name}")


def arm(name, part, revision=0):
    return Cpu(name, "arm", f"implementer=0x41 part={part:#x} variant=0 revision={revision}",
               f"arm/telemetry/neoverse-{name}.json")


CPUS = {cpu.name: cpu for cpu in [
    intel("bdx", 0x4f, "broadwellx"), intel("skx", 0x55, "skylakex", 4),
    intel("clx", 0x55, "cascadelakex", 7), intel("icx", 0x6a, "icelakex"),
    intel("spr", 0x8f, "sapphirerapids"), intel("emr", 0xcf, "emeraldrapids"),
    intel("gnr", 0xad, "graniterapids"), intel("srf", 0xaf, "sierraforest"),
    amd("zen2", 23, 0x31), amd("zen3", 25, 0x01), amd("zen4", 25, 0x11), amd("zen5", 26, 0x02),
    arm("n1", 0xd0c), arm("v1", 0xd40), arm("n2", 0xd49), arm("n2-r0p3", 0xd49, 3),
    arm("v2", 0xd4f), arm("n3", 0xd8e), arm("v3", 0xd84),
]}

ARM_STANDARD = [f"arm/kernel/{name}.json"
                for name in ("common-and-microarch", "recommended", "sbsa")]


@functools.cache
def retire_latencies():
    """Intel's published means for Granite Rapids, by the names that its formulas use."""
    table = load("intel/GNR/metrics/graniterapids_retire_latency.json")["Data"]
    return {f"{name}:retire_latency": entry["MEAN"] for name, entry in table.items()}
