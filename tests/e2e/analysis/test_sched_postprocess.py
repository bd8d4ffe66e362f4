"""The scheduler's tables and plots, from event files whose answers are worked out by hand."""
import csv
import gzip
import math
import random
import re

import numpy
import openpyxl
import pandas
import pytest

from support.programs import postprocess
from support.recording import stamp, write_recording
from support.sched import COLUMNS, event, read_table, switch, task, write_run

GHZ = 10**9


def process(folder, *arguments, formats="csv", **options):
    return postprocess("-m", "busy.metrics", "--formats", formats, *arguments, cwd=folder,
                       **options)


def cells(folder, table, *columns):
    return [tuple(row[column] for column in columns) for row in read_table(folder, table)]


def near(rows):
    return [pytest.approx(row, rel=1e-9) for row in rows]


FREQUENCIES = [event(0, "frequency", value=GHZ), event(0, "frequency", 1, value=2 * GHZ),
               *(event(ms, "frequency", value=(3 if ms % 2 == 0 else 1) * GHZ)
                 for ms in range(100, 110)),
               event(505, "frequency", value=3 * GHZ)]
IDLE_STATES = ["signal,idle_miss", "idle_state,0,0,POLL,0", "idle_state,0,2,C6,600000"]
SLEEPS = [event(0, "idle", value=2), event(0.1, "idle", value=-1),
          event(0.1, "idle_miss", value=2, name="too_deep"),
          event(100, "idle", value=0), event(300, "idle", value=-1),
          event(300, "idle_miss", value=0, name="too_shallow"), event(500, "idle", value=2)]


def test_frequency_residency_is_weighted_by_time_and_not_by_rows(tmp_path):
    write_run(tmp_path, FREQUENCIES)
    process(tmp_path)
    assert cells(tmp_path, "frequency_residency", "cpu", "mhz", "seconds", "percent") == near([
        ("cpu0", 1000, 0.5, 50), ("cpu0", 3000, 0.5, 50), ("cpu1", 2000, 1, 100)])


def test_idle_states_stand_beside_their_sleeps_and_misses(tmp_path):
    write_run(tmp_path, SLEEPS, metadata=IDLE_STATES)
    process(tmp_path)
    assert cells(tmp_path, "idle_residency", "name", "percent", "entries", "mean_us", "target_us",
                 "too_deep", "too_shallow") == near([
                     ("awake", 29.99, 2, 149950, None, None, None),
                     ("POLL", 20, 1, 200000, 0, 0, 1), ("C6", 50.01, 2, 250050, 600, 1, 0)])


def test_misses_that_were_not_traced_are_empty_and_never_zero(tmp_path):
    write_run(tmp_path, [event(0, "idle", value=1)])
    process(tmp_path)
    assert cells(tmp_path, "idle_residency", "name", "too_deep") == [("state1", None)]


@pytest.mark.parametrize("signal", ["load_avg", "runnable_avg", "util_avg", "util_est",
                                    "util_clamped", "util_avg_rt", "util_avg_dl", "util_avg_irq",
                                    "load_avg_thermal"])
def test_each_pelt_signal_has_a_mean_and_a_residency(tmp_path, signal):
    write_run(tmp_path, [event(200, signal, value=127), event(400, signal, value=128),
                         event(600, signal, value=1024)])
    process(tmp_path)
    assert cells(tmp_path, "signals", "signal", "name", "seconds", "mean", "min", "max") == near([
        (signal, "cpu0", 0.8, (127 + 128 + 2 * 1024) / 4, 127, 1024)])
    bands = dict(cells(tmp_path, f"{signal}_residency", "from", "percent"))
    assert bands == {0: 25, 128: 25, 256: 0, 384: 0, 512: 0, 640: 0, 768: 0, 896: 50}


def test_a_sleepers_utilisation_halves_every_32_ms_and_ends_with_its_task(tmp_path):
    write_run(tmp_path, [
        switch(0, 0, 7, "R"), event(0, "util_avg", value=800, **task(7)),
        event(0, "util_est", value=800, **task(7)), event(0, "util_avg", 1, value=64, name="/pod"),
        switch(100, 7, 0), event(500, "exit", **task(7))])
    process(tmp_path)
    mean = 800 * (100 + 32 / math.log(2) * (1 - 2 ** (-400 / 32))) / 500
    assert cells(tmp_path, "signals", "signal", "scope", "name", "seconds", "mean") == [
        ("util_avg", "task", "task7 7", 0.5, pytest.approx(mean, rel=1e-3)),
        ("util_avg", "cgroup", "/pod cpu1", 1, 64), ("util_est", "task", "task7 7", 0.5, 800)]


def test_a_deeply_nested_cgroup_is_known_by_the_end_of_its_path(tmp_path):
    write_run(tmp_path, [event(0, "util_avg", value=value, name=f"/{'x' * 255}" * 20 + leaf)
                         for value, leaf in ((2, "/a"), (1, "/b"))])
    process(tmp_path, formats="csv,trace")
    assert [(name[-8:], mean) for name, mean in cells(tmp_path, "signals", "name", "mean")] == [
        ("x/a cpu0", 2), ("x/b cpu0", 1)]


def test_tasks_have_their_placement_and_their_states(tmp_path):
    write_run(tmp_path, [
        switch(100, 7, 8, "R"), switch(150, 8, 0),
        event(160, "migrate", 1, **task(7), prev_cpu=0), switch(200, 0, 7, "R", cpu=1),
        switch(500, 7, 0, cpu=1), event(610, "wakeup", value=10**7, **task(8)),
        switch(650, 0, 8, "R")], metadata=["signal,wakeup", "signal,migrate"])
    process(tmp_path)
    assert cells(tmp_path, "placement", "pid", "cpu", "seconds", "percent") == near([
        (7, "cpu0", 0.1, 25), (7, "cpu1", 0.3, 75), (8, "cpu0", 0.4, 100)])
    assert cells(tmp_path, "tasks", "pid", "running_seconds", "waiting_seconds", "sleeping_seconds",
                 "preemptions", "wakeups", "migrations") == near([
                     (7, 0.4, 0.1, 0.5, 1, 0, 1), (8, 0.4, 0.05, 0.45, 0, 1, 0)])


def test_a_task_that_the_filter_left_out_gets_no_time(tmp_path):
    write_run(tmp_path, [switch(100, 9, 7), switch(200, 7, 9, kind="switch_out"),
                         switch(700, 9, 7), switch(800, 7, 9, kind="switch_out")],
              metadata=["filter,pid,7"])
    process(tmp_path)
    assert cells(tmp_path, "placement", "pid", "seconds") == near([(7, 0.2)])


def test_wakeup_percentiles_are_numpys(tmp_path):
    delays = random.Random(1).choices(range(10**7), k=333)
    write_run(tmp_path, [row for ms, delay in enumerate(delays) for row in (
        switch(ms, 0, 7, "R", value=delay), switch(ms + 0.5, 7, 0))])
    process(tmp_path)
    assert cells(tmp_path, "wakeup_delay", "wakeups", "percentile", "delay_us") == near([
        (333, name, numpy.percentile(delays, rank) / 1000)
        for name, rank in (("p50", 50), ("p95", 95), ("p99", 99), ("max", 100))])


def test_a_hard_interrupt_inside_a_soft_one_is_counted_once(tmp_path):
    write_run(tmp_path, [
        event(1, "softirq_exit", name="RCU"), event(10, "softirq_entry", name="NET_RX"),
        event(12, "irq_entry", name="eth0"), event(13, "irq_exit", name="eth0"),
        event(15, "softirq_exit", name="NET_RX"), event(20, "softirq_entry", name="NET_RX"),
        event(22, "softirq_exit", name="NET_RX")])
    process(tmp_path)
    columns = "cpu", "name", "count", "total_us", "longest_us"
    assert cells(tmp_path, "softirq_time", *columns) == [("cpu0", "NET_RX", 2, 6000, 4000)]
    assert cells(tmp_path, "irq_time", *columns) == [("cpu0", "eth0", 1, 1000, 1000)]


def test_balancing_steps_and_ipis_are_summed_by_name(tmp_path):
    write_run(tmp_path, [
        event(10, "balance_entry", name="newidle"), event(11, "balance_entry", name="rq"),
        event(13, "balance_exit", name="rq", value=2), event(15, "balance_exit", name="newidle"),
        *(event(20, "ipi", other_cpu=1, name=name) for name in ("flush", "", "flush"))])
    process(tmp_path, formats="csv,trace")
    assert cells(tmp_path, "load_balance", "step", "total_us", "tasks_moved") == [
        ("rq", 2000, 2), ("newidle", 5000, None)]
    assert cells(tmp_path, "ipis", "callback", "count") == [("flush", 2), ("(none)", 1)]


def test_lost_events_are_shown_and_their_time_goes_to_no_one(tmp_path):
    write_run(tmp_path, [switch(0, 0, 7, "R"), event(100, "lost", value=42), switch(900, 9, 8)])
    assert "42 events were lost" in process(tmp_path).stderr
    assert cells(tmp_path, "lost", "cpu", "events") == [("cpu0", 42)]
    assert cells(tmp_path, "placement", "pid", "seconds") == near([(7, 0.1), (8, 0.1)])


def test_a_turn_whose_end_is_missing_is_not_counted(tmp_path):
    write_run(tmp_path, [switch(0, 0, 7, "R"), switch(600, 0, 7, "R"), switch(700, 7, 0)])
    assert "whose end the kernel did not report (1)" in process(tmp_path).stderr
    assert cells(tmp_path, "tasks", "pid", "running_seconds") == near([(7, 0.1)])


def test_from_and_to_cut_the_events_as_they_cut_the_intervals(tmp_path):
    write_run(tmp_path, [event(0, "frequency", value=GHZ), event(1250, "frequency", value=2 * GHZ),
                         event(2500, "frequency", value=3 * GHZ)], seconds=3)
    process(tmp_path, "--from", stamp(1), "--to", stamp(2))
    assert cells(tmp_path, "frequency_residency", "mhz", "percent") == [(1000, 25), (2000, 75)]


def test_tables_become_sheets_and_charts_and_names_stay_text(tmp_path):
    name = "=1+`touch x`"
    write_run(tmp_path, [*FREQUENCIES, switch(600, 0, 7, "R", comm=f"'{name}", value=5)])
    process(tmp_path, formats="csv,xlsx,charts")
    book = openpyxl.load_workbook(tmp_path / "metric_out.xlsx")
    sheet, = (sheet for sheet in book if "placement" in sheet.title.lower())
    assert (f"{name} 7", "s") in {(cell.value, cell.data_type) for row in sheet for cell in row}
    drawn = "".join(chart.read_text() for chart in (tmp_path / "metric_out.charts").glob("*.svg"))
    assert "3000 MHz" in drawn and "p99" in drawn and name in drawn
    assert not list(tmp_path.rglob("x"))
    frame = pandas.read_csv(tmp_path / "metric_out.sched.placement.csv", comment="#")
    assert list(frame.task) == [f"'{name} 7"]


def plots(folder, *arguments, **options):
    """Each plot's lines, by its title."""
    printed = process(folder, *arguments, formats="trace", **options).stdout
    found = re.split(r"^ {20,}(\S+: .*?|\S+ residency: .*?|Busy .*?) *$", printed, flags=re.M)
    return {title: text.splitlines() for title, text in zip(found[1::2], found[2::2])}


def longest_stroke(lines, label):
    line, = (line for line in lines if re.match(rf" *{label}\b", line))
    return max(map(len, re.findall(r"\*+", line)), default=0)


def test_plots_draw_metrics_and_signals(tmp_path):
    write_run(tmp_path, [event(0, "util_avg", value=200), event(0, "util_avg", 1, value=5),
                         event(0, "util_avg", value=9, **task(7)),
                         event(1500, "util_avg", value=1000)], seconds=2)
    drawn = plots(tmp_path, "--plot", "busy", "--util-avg", "CPU0", "--plot", "util_avg:task7")
    assert list(drawn) == ["Busy (%)", "util_avg: task7 7", "util_avg: cpu0"]
    low, high = (longest_stroke(drawn["util_avg: cpu0"], label) for label in ("200", "1000"))
    assert low / high == pytest.approx(3, rel=0.15)
    assert longest_stroke(drawn["Busy (%)"], "10") > 35


def test_a_metric_is_plotted_for_the_system_or_the_entity_named_or_eight_at_most(tmp_path):
    write_run(tmp_path, [])
    cpus = [{"t": 1, "scope": "cpu", "id": f"cpu{cpu}", "work": cpu} for cpu in range(10)]
    write_recording(tmp_path / "perfstat.csv", [*cpus, {"t": 1, "work": 45}])
    assert list(plots(tmp_path, "--plot", "busy", "--plot", "busy:CPU3")) == [
        "Busy (%)", "Busy: cpu3 (%)"]
    write_recording(tmp_path / "perfstat.csv", [*cpus, {"t": 1}])
    assert list(plots(tmp_path, "--plot", "busy")) == [f"Busy: cpu{cpu} (%)" for cpu in range(8)]


def test_plots_draw_frequencies_and_residencies(tmp_path):
    write_run(tmp_path, sorted(FREQUENCIES + SLEEPS, key=lambda row: row["uptime_ns"]),
              metadata=IDLE_STATES)
    drawn = plots(tmp_path, "--freq", "--freq-residency", "--idle-residency")
    assert list(drawn) == ["frequency: cpu0 (MHz)", "frequency: cpu1 (MHz)",
                           "Frequency residency: cpu0 (%)", "Frequency residency: cpu1 (%)",
                           "Idle residency: cpu0 (%)"]
    whole = longest_stroke(drawn["Frequency residency: cpu1 (%)"], "2000 MHz")
    for label, share in (("awake", 0.3), ("POLL", 0.2), ("C6", 0.5)):
        stroke = longest_stroke(drawn["Idle residency: cpu0 (%)"], label)
        assert stroke == pytest.approx(share * whole, abs=2)


def test_names_stay_text_in_plots_and_never_reach_the_terminal_raw(tmp_path):
    name = "`touch x`@a_{b}\x1b[2J"
    write_run(tmp_path, [event(0, "util_avg", value=9, **task(7) | {"comm": name}),
                         event(0, "idle", value=0)], metadata=["idle_state,0,0,\x1b`touch x`,0"])
    printed = process(tmp_path, "--util-avg", 7, "--idle-residency").stdout
    assert r"`touch x`@a_{b}\x1b[2J 7" in printed and r"\x1b`touch x`" in printed
    assert "\x1b" not in printed and not list(tmp_path.rglob("x"))


def test_a_plot_that_cannot_be_drawn_says_why(tmp_path):
    write_run(tmp_path, [], metadata=["skipped,frequency,no cpufreq driver is loaded"])
    assert "Did you mean util_avg?" in process(tmp_path, "--plot", "util_agv", status=2).stderr
    assert "no cpufreq driver" in process(tmp_path, "--freq-residency", status=1).stderr
    assert (tmp_path / "metric_out.sys.csv").exists()
    said = process(tmp_path, "--plot", "busy", status=1, env={"PATH": str(tmp_path)}).stderr
    assert "gnuplot" in said
    write_recording(tmp_path / "perfstat.csv", [{"t": 1, "work": 1}])
    assert "collect --sched" in process(tmp_path, "--util-avg", "cpu0", status=1).stderr


def test_another_runs_events_are_not_used(tmp_path):
    write_run(tmp_path, FREQUENCIES)
    for metadata, warning in (([], ""), ([f"sched_events,{stamp(9)}"], "another run's")):
        write_recording(tmp_path / "perfstat.csv", [{"t": 1, "work": 1}], metadata=metadata)
        assert warning in process(tmp_path, formats="csv,trace").stderr
        assert not [*tmp_path.glob("metric_out.sched.*"), *tmp_path.glob("*.perfetto-trace")]
    assert "another run's" in process(tmp_path, "--sched-events", "perfstat.sched.csv").stderr


def test_a_moved_compressed_and_cut_file_is_read_as_far_as_it_goes(tmp_path):
    write_run(tmp_path, [*FREQUENCIES, event(600, "an_event_of_the_future", value="x")], end=None)
    path = tmp_path / "perfstat.sched.csv"
    (tmp_path / "moved.gz").write_bytes(gzip.compress(path.read_bytes() + b"500900000000,0,freq"))
    path.unlink()
    assert "--sched-events" in process(tmp_path).stderr
    said = process(tmp_path, "--sched-events", "moved.gz").stderr
    assert "breaks off after 0.505 s" in said and "moved.gz:19: rows with an unknown event" in said
    assert cells(tmp_path, "frequency_residency", "cpu", "seconds")[-1] == ("cpu1", 0.505)


def save_again(folder, change_rows=list, **form):
    """As a spreadsheet would, with each line padded to the table's width."""
    path = folder / "perfstat.sched.csv"
    rows = change_rows(list(csv.reader(path.read_text().splitlines())))
    with open(path, "w", newline="") as out:
        csv.writer(out, **form).writerows(row + [""] * (len(COLUMNS) - len(row)) for row in rows)


def in_table(change):
    return lambda rows: [row if row[0][0] == "#" else change(row) for row in rows]


@pytest.mark.parametrize("change, form", [
    (list, {"delimiter": ";"}), (list, {"delimiter": "\t", "quoting": csv.QUOTE_ALL}),
    (lambda rows: [["My run"], [], *rows[:5], ["Events, all of them"], *rows[5:]], {}),
    (in_table(lambda row: row[::-1]), {}),
    (in_table(lambda row: [f" {cell}" for cell in row]), {}),
    (in_table(lambda row: [cell.replace("_", " ").title() if cell in [*COLUMNS, "switch"] else cell
                           for cell in row]), {}),
    (in_table(lambda row: [f"{cell},0" if cell.isdigit() else cell for cell in row]),
     {"delimiter": ";"})])
def test_a_file_that_was_saved_again_gives_the_same_tables(tmp_path, change, form):
    write_run(tmp_path, [*FREQUENCIES, switch(600, 0, 7, "R"), switch(700, 7, 8, "R")],
              metadata=["signal,wakeup"])
    save_again(tmp_path, change, **form)
    assert "warning" not in process(tmp_path).stderr
    assert cells(tmp_path, "tasks", "task", "running_seconds", "waiting_seconds") == near([
        ("task8 8", 0.3, 0), ("task7 7", 0.1, 0.3)])


@pytest.mark.parametrize("cut, seconds", [(1, 1), (2, 0.505), (20, 0.505)])
def test_the_end_line_needs_no_line_end_but_must_be_whole(tmp_path, cut, seconds):
    write_run(tmp_path, FREQUENCIES)
    path = tmp_path / "perfstat.sched.csv"
    path.write_text(path.read_text()[:-cut])
    assert ("breaks off" in process(tmp_path).stderr) == (seconds < 1)
    assert cells(tmp_path, "frequency_residency", "cpu", "seconds")[-1] == ("cpu1", seconds)


@pytest.mark.parametrize("change, warning", [
    (lambda rows: [*rows[:6], ["#NUM!", *rows[6][1:]], *rows[7:]], ":7: rows with an unknown"),
    (in_table(lambda row: row[:12] + row[13:]), ": the column name is missing")])
def test_what_a_spreadsheet_has_spoilt_is_named(tmp_path, change, warning):
    write_run(tmp_path, FREQUENCIES)
    save_again(tmp_path, change)
    assert f"perfstat.sched.csv{warning}" in process(tmp_path).stderr


def test_sorted_rows_are_refused_and_one_late_row_is_not(tmp_path):
    write_run(tmp_path, FREQUENCIES)
    save_again(tmp_path, lambda rows: rows[:5] + rows[5:-1][::-1] + rows[-1:])
    said = process(tmp_path, status=1).stderr
    assert "perfstat.sched.csv:7: time runs backwards" in said and "Sort them by uptime_ns" in said

    write_run(tmp_path, [FREQUENCIES[0], *FREQUENCIES[2:], FREQUENCIES[1]])
    assert "backwards" not in process(tmp_path).stderr
    assert cells(tmp_path, "frequency_residency", "cpu", "seconds")[-1] == ("cpu1", 1)


def test_tasks_that_had_one_pid_after_another_get_a_row_each(tmp_path):
    def life(name, from_ms, to_ms):
        own = {"pid": 7, "tgid": 7, "comm": name}
        return [event(from_ms, "wakeup", value=0, name="new", **own),
                switch(from_ms, 0, 7, comm=name), event(from_ms, "util_est", value=to_ms, **own),
                event(to_ms, "exit", **own), switch(to_ms, 7, 0, "X", other_comm=name)]
    write_run(tmp_path, [*life("cc1", 0, 400), *life("ld", 500, 700), *life("ar", 800, 900)])
    process(tmp_path)
    expected = near([("cc1 7", 7, 0.4), ("ld 7", 7, 0.2), ("ar 7", 7, 0.1)])
    assert cells(tmp_path, "tasks", "task", "pid", "running_seconds") == expected
    assert cells(tmp_path, "placement", "task", "pid", "seconds") == expected
    assert cells(tmp_path, "signals", "name", "pid", "seconds") == expected


@pytest.mark.parametrize("old, new, message", [
    ("countertop-sched,1", "countertop-sched,2", ":1: its format has version 2"),
    ("# countertop-sched,1\n", "", ":1: this is no scheduler event file"),
    (",event,", ",kind,", ":5: the column event is missing"),
    ("500000000000,0,", "5.0E+11,0,", ':6: uptime_ns is "5.0E+11", which has lost its last'),
    ("500000000000,0,", "500000000000,99999,", ':6: cpu is "99999"'),
    ("frequency,1000000000", "frequency,0.5", ':6: value is "0.5"'),
    ("uptime_ns,cpu,", "title\n" * 30, ":25: no line above this one names the columns"),
    ("frequency,1000000000", "frequency,", ':6: value is ""'),
    ("frequency,1000000000", "switch,", ":6: this switch row lacks a pid"),
])
def test_a_wrong_file_is_refused_at_its_line(tmp_path, old, new, message):
    write_run(tmp_path, FREQUENCIES[:1])
    path = tmp_path / "perfstat.sched.csv"
    path.write_text(path.read_text().replace(old, new))
    assert f"perfstat.sched.csv{message}" in process(tmp_path, status=1).stderr
    assert not list(tmp_path.glob("metric_out*"))


def test_the_summarys_metrics(tmp_path):
    limits = "3us 10us 30us 100us 300us 1ms 3ms 10ms 30ms 100ms longer".split()
    buckets = {f"sched_delays_{limit}": 0 for limit in limits}
    row = {"cpus": 4, "sched_util_ns": 10**9, "sched_migrations": 7, "sched_delays": 200,
           "sched_delay_ns": 5 * 10**8, **buckets, "sched_delays_3us": 99, "sched_delays_30us": 91}
    write_recording(tmp_path / "perfstat.csv", gauges=["cpus"], rows=[
        {"t": 1, **row, "sched_delays_3ms": 6, "sched_delays_30ms": 4},
        {"t": 2, **row, "sched_delays_longer": 10}])
    postprocess("--formats", "csv", cwd=tmp_path)
    first, second = pandas.read_csv(tmp_path / "metric_out.sys.csv").to_dict("records")
    assert {name: value for name, value in first.items() if name.startswith("sched_")} == {
        "sched_delay_mean": 2500, "sched_delay_p50": 30, "sched_delay_p99": 30000,
        "sched_delays_over_1ms": 5, "sched_delays_over_10ms": 2, "sched_waiting_tasks": 0.5,
        "sched_util_avg": 256, "sched_migration_rate": 7}
    assert second["sched_delay_p99"] == 100000
