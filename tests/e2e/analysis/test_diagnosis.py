"""Causes, culprits and phases, on made-up recordings whose truth is known."""
import json
import random
import subprocess

import pytest

from support.programs import POSTPROCESS
from support.recording import stamp, write_recording
from support.reports import cpu_cells, report_of

GAUGES = ["cpus", "process_resident_bytes", "memory_available_bytes", "memory_total_bytes"]


def diagnose(folder, seconds, at, step=1, lines=(), **options):
    """`at(t)` gives the system's cells, and {(name, pid): cells} for the processes."""
    rows, names = [], {}
    for t in range(step, seconds + 1, step):
        system, processes = at(t)
        names.update({pid: name for name, pid in processes})
        rows += [{"t": t, "dt_ns": step * 10**9, "scope": "process", "id": f"{pid}@1", **cells}
                 for (_, pid), cells in processes.items()]
        rows.append({"t": t, "dt_ns": step * 10**9, **system})
    facts = [f"entity,process,{pid}@1,name,{name}" for pid, name in names.items()]
    report = report_of(folder, rows, formats="json", metadata=[*facts, *lines],
                       gauges=[name for name in GAUGES if any(name in row for row in rows)],
                       **options)
    return json.loads(report.path("json").read_text())


def using(cpus, **cells):
    return {"process_cpu_ns": round(cpus * 1e9), **cells}


def culprits(finding):
    return [party["name"] for party in finding["culprits"]]


def test_small_workers_of_one_name_outweigh_a_larger_steady_program(tmp_path):
    def at(t):
        rush = 5 < t <= 15
        workers = {("worker", 200 + i): using(0.15, process_wait_ns=10**9) for i in range(8 * rush)}
        return cpu_cells(*[1 if rush else 0.4] * 2), {
            ("database", 100): using(0.8, process_wait_ns=rush * 10**9), **workers}

    finding, = diagnose(tmp_path, 20, at)["findings"]
    assert (finding["resource"], culprits(finding)) == ("cpu", ["worker"])
    assert "worker (8 of them) at 120%" in finding["culprit"]
    assert [party["name"] for party in finding["victims"]] == ["database"]


@pytest.mark.parametrize("helper", ["kswapd0", "kcompactd0"])
def test_the_kernels_reclaim_is_not_blamed_for_the_cpu_that_it_uses_for_others(tmp_path, helper):
    def at(t):
        rush = 5 < t <= 15
        return cpu_cells(*[1 if rush else 0.6] * 2), {
            ("resizer", 100): using(1.2), (helper, 51): using(0.8 * rush)}

    finding, = diagnose(tmp_path, 20, at)["findings"]
    assert finding["metric"] == "cpu_utilization" and helper not in culprits(finding)


def test_a_recurring_spike_is_one_finding_with_its_period(tmp_path):
    def at(t):
        rush = 0 < t % 60 <= 2
        job = {("backup", 1000 + t // 60): using(1.2)} if rush else {}
        return cpu_cells(*[1 if rush else 0.4] * 2), {("database", 100): using(0.8), **job}

    finding, = diagnose(tmp_path, 6000, at)["findings"]
    assert (finding["period"], culprits(finding)) == (60, ["backup"])


def test_a_brief_incident_in_a_long_recording_keeps_its_culprit(tmp_path):
    noise = random.Random(1)

    def at(t):
        rush = 15000 < t <= 15008
        job = {("indexer", 7): using(1.0)} if rush else {}
        return cpu_cells(*[1 if rush else 0.4] * 2), {
            ("database", 100): using(noise.uniform(0.6, 1.0)), **job}

    finding, = diagnose(tmp_path, 20000, at)["findings"]
    assert culprits(finding) == ["indexer"]
    assert finding["ranges"] == [{"from": stamp(15000), "to": stamp(15008)}]


def test_no_one_is_named_when_those_recorded_did_not_change(tmp_path):
    finding, = diagnose(tmp_path, 20, lambda t: (
        cpu_cells(*[1 if 5 < t <= 15 else 0.05] * 8), {("database", 100): using(0.4)}))["findings"]
    assert finding["culprits"] == [] and finding["culprit"] == ""


def test_two_phases_do_not_average_to_a_state_that_never_was(tmp_path):
    def at(t):
        rush = t > 20
        return {**cpu_cells(*[1 if rush else 0.1] * 2), "pressure_cpu_some": rush * 95 * 10**7}, {}

    report = diagnose(tmp_path, 30, at)
    assert [finding["metric"] for finding in report["findings"]] == ["cpu_utilization"]
    assert [(phase["from"], phase["to"]) for phase in report["phases"]] == [
        (stamp(0), stamp(20)), (stamp(20), stamp(30))]


def test_symptoms_stand_under_their_cause_only_at_its_time(tmp_path):
    def findings(stalled):
        return diagnose(tmp_path, 30, lambda t: ({
            "swapped_in_pages": 5000 * (t <= 10), "swapped_out_pages": 0,
            "pressure_io_some": 6 * 10**8 * (t in stalled)}, {}))["findings"]

    cause, = findings(range(2, 11))
    assert cause["metric"] == "swap_in_rate" and "waited for a disk" in cause["symptoms"]
    assert [it["metric"] for it in findings(range(20, 30))] == ["swap_in_rate", "pressure_io"]


def test_a_kill_is_counted_and_no_survivor_is_blamed(tmp_path):
    finding, = diagnose(tmp_path, 20, lambda t: ({"oom_kills": int(t == 10)}, {
        ("database", 100): using(0.8, process_resident_bytes=8 * 10**9)}))["findings"]
    assert (finding["evidence"], finding["culprits"]) == ("1 process was killed.", [])


@pytest.mark.parametrize("megabytes, leaks", [
    (lambda t: 100 + 80 * t, True),
    (lambda t: 100 + 80 * max(0, t - 60), True),
    (lambda t: 100 + 80 * min(t, 40), False),
    (lambda t: 100 + 5000 * (t > 60), False),
    (lambda t: 100 + 80 * (t % 20), False),
    (lambda t: 100 + t, False)])
def test_only_steady_growth_that_nears_the_limit_is_a_leak(tmp_path, megabytes, leaks):
    def at(t):
        system = {"memory_total_bytes": 64 * 10**9,
                  "memory_available_bytes": 40 * 10**9 - megabytes(t) * 10**6}
        return system, {("database", 100): using(0.5, process_resident_bytes=20 * 10**9),
                        ("api", 200): using(0.2, process_resident_bytes=megabytes(t) * 10**6)}

    findings = diagnose(tmp_path, 120, at)["findings"]
    assert [culprits(finding) for finding in findings] == [["api"]] * leaks


def test_what_is_unusual_for_the_host_is_a_finding_below_any_threshold(tmp_path):
    def at(t):
        rush = 3000 < t <= 3100
        job = {("reindex", 7): using(1.1)} if rush else {}
        return cpu_cells(*[0.6 if rush else 0.05] * 2), {("database", 100): using(0.1), **job}

    finding, = diagnose(tmp_path, 3600, at)["findings"]
    assert "unusually high" in finding["title"] and culprits(finding) == ["reindex"]
    assert not finding["harm"]


@pytest.mark.parametrize("megabytes, blamed", [(400, ["api"]), (20, [])])
def test_a_kill_names_its_victim_and_blames_it_only_if_it_held_the_memory(tmp_path, megabytes,
                                                                          blamed):
    kill = f"oom_kill,{stamp(9.5)},7@1,api,/shop,/shop,{megabytes * 10**6},{500 * 10**6}"
    finding, = diagnose(tmp_path, 20, lambda t: ({"oom_kills": int(t == 10)}, {}),
                        lines=[kill])["findings"]
    assert [party["name"] for party in finding["victims"]] == ["api"]
    assert culprits(finding) == blamed


@pytest.mark.parametrize("hog, verdict", [
    (True, "A neighbour held it back: miner. See finding 1."),
    (False, 'What limited it: finding 1, "One thread was the limit: api (7)". No neighbour did.')])
def test_the_verdict_says_whether_a_neighbour_limited_the_target(tmp_path, hog, verdict):
    def at(t):
        if hog and t > 5:
            return cpu_cells(1, 1), {("api", 7): using(0.4, process_wait_ns=6 * 10**8),
                                     ("miner", 8): using(1.6, process_wait_ns=2 * 10**9)}
        return cpu_cells(0.5, 0.5), {
            ("api", 7): using(1, process_wait_ns=0, process_busiest_thread_ns=10**9)}

    said, = diagnose(tmp_path, 10, at, lines=["entity,process,7@1,target,pid"])["verdict"]
    assert said == f"api (7) used {70 if hog else 100}% of a CPU. {verdict}"


def test_a_reader_that_leaves_early_does_not_cost_the_files(tmp_path):
    write_recording(tmp_path / "perfstat.csv", [{"t": 1, **cpu_cells(1)}], ["cpus"])
    with subprocess.Popen([POSTPROCESS, "--formats=csv"], cwd=tmp_path,
                          stdout=subprocess.PIPE) as process:
        process.stdout.close()
    assert process.returncode == 0 and (tmp_path / "metric_out.sys.csv").exists()
