"""The built-in event and metric files, read with no help from the programs under test."""
import functools
import re

from support.programs import PROJECT
from support.vendor import Event

WORDS = {"if", "else", "and", "or", "not", "min", "max", "abs", "system"}


def numbers(text):
    """The members of a list such as "0,2-3"."""
    ranges = [[int(end, 0) for end in part.split("-")] for part in text.split(",")]
    return [number for ends in ranges for number in range(ends[0], ends[-1] + 1)]


def pairs(words):
    return {key: value for key, _, value in (word.partition("=") for word in words)}


def fits(conditions, cpu_id):
    cpu = pairs(cpu_id.split())
    return all(key in cpu and (cpu[key] == value if key == "vendor"
                               else int(cpu[key], 0) in numbers(value))
               for key, value in pairs(conditions.split()).items())


@functools.cache
def files_in(folder):
    texts = {path: path.read_text() for path in (PROJECT / folder).glob(f"*.{folder}")}
    return [(re.findall(r"^match (.*)", text, re.M), path, text) for path, text in texts.items()]


@functools.cache
def files_for(folder, cpu_id):
    """The files that fit, each with its text and whether it is a CPU's own; generic ones first."""
    return sorted((bool(matches), path, text) for matches, path, text in files_in(folder)
                  if not matches or any(fits(line, cpu_id) for line in matches))


def event_lines(cpu_id):
    """The name, encoding and attributes of each event in a CPU's own files."""
    return [(name, encoding, pairs(attributes.split()))
            for own, _, text in files_for("events", cpu_id) if own
            for name, encoding, attributes in re.findall(r"^event (\S+) +(\S+)(.*)", text, re.M)]


@functools.cache
def builtin_events(cpu_id):
    events = {}
    for name, encoding, attributes in event_lines(cpu_id):
        pmu, terms, _ = encoding.split("/")
        terms = {term: int(value or "1", 0) for term, value in pairs(terms.split(",")).items()}
        counters = numbers(attributes["counters"]) if "counters" in attributes else None
        events[name] = Event(pmu, terms, counters, "alone" in attributes)
    return events


def metric_sections(cpu_id):
    """Each section's name and keys. `formula` is a list; `file` and `own` say where it stands."""
    for own, path, text in files_for("metrics", cpu_id):
        text = re.sub(r"\n[ \t]+", " ", text)
        for name, body in re.findall(r"^\[(\w+)\]\n(.*?)(?=^\[|\Z)", text, re.M | re.S):
            lines = re.findall(r"^(\w+) = (.*)", body, re.M)
            keys = {key: value for key, value in lines if key != "formula"}
            if formulas := [value for key, value in lines if key == "formula"]:
                keys.update(formula=formulas, file=path, own=own)
            yield name, keys


@functools.cache
def builtin_metrics(cpu_id):
    """The metrics that have a formula, each with the keys of all the sections of its name."""
    metrics = {}
    for name, keys in metric_sections(cpu_id):
        metrics.setdefault(name, {}).update(keys)
    return {name: keys for name, keys in metrics.items() if "formula" in keys}


def formula_names(formula):
    found = re.findall(r"\[([^\]]*)\]|(?<![\w.])([A-Za-z_][\w.]*)", formula)
    return [bracketed or plain for bracketed, plain in found if plain not in WORDS]
