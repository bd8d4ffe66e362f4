"""perf's default layout, its spellings and units, and events that it prints in parts."""
import io

import pandas
import pytest

from support.imported import TWO_CPUS, read_text_in
from support.programs import postprocess
from support.results import Results

TOTALS = """\
12 files copied
3 instructions left

 Performance counter stats for './job' (3 runs):

          2,000.50 msec task-clock        #    1.000 CPUs utilized     ( +-  0.10% )
     6,000,000,000      cycles            #    3.000 GHz               ( +-  0.20% )  (50.00%)
     9,000,000,000      instructions      #    1.50  insn per cycle    ( +-  0.20% )  (50.00%)
                                          #    0.10  stalled cycles per insn
               812      page-faults       #  406.000 /sec
   <not supported>      branches

             2.500 +- 0.001 seconds time elapsed  ( +-  0.04% )

       1.900000000 seconds user
Some events weren't counted. Try disabling the NMI watchdog:
"""


def averages_of(text, folder, *flags, metrics=None, scope="sys"):
    (folder / "perf.txt").write_text(text)
    return Results(folder, folder / "perf.txt", *flags, metrics=metrics).averages(scope)


def in_locale(thousands, decimal):
    return TOTALS.translate({ord(","): thousands, ord("."): decimal})


@pytest.mark.parametrize("text", [
    TOTALS,
    in_locale("", "."),
    in_locale(".", ","),
    in_locale("\u202f", ","),
    in_locale(" ", ","),
    in_locale("’", "."),
    TOTALS.replace("6,000,000,000", "6,00,00,00,000"),
    "\n".join(" ".join(line.split())
              for line in TOTALS.splitlines()) + "\n", TOTALS[TOTALS.index("          2,000.50"):],
    TOTALS.replace("\n", "\r\n"),
    TOTALS.replace("2,000.50 msec task-clock", "2000.500000 task-clock (msec)").replace(
        "(50.00%)", "[50.00%]"),
    TOTALS.replace("2,000.50 msec task-clock", "2,000,500,000      task-clock"), ], ids=[
        "en", "C", "de", "fr", "spaces", "ch", "in", "squeezed", "no heading", "crlf", "old",
        "new"])
def test_the_default_layout_is_read_as_people_paste_it(tmp_path, text):
    found = averages_of(text, tmp_path, metrics="[i]\nformula = instructions / cycles\n"
                                                "[f]\nformula = [page-faults] / seconds\n")
    assert found["avg"].tolist() == [1.5, 812 / 2.5] and found["coverage"].tolist() == [0.5, 1]
    recording = read_text_in(text, tmp_path)
    unit, = (unit for name, _, unit, _ in recording.lines("column") if name == "task-clock")
    assert recording.total("task-clock") * {"msec": 1e6, "ns": 1}[unit] == 2000.5e6
    assert recording.total("instructions") == 9 * 10**9 and recording.warnings == ""


def test_each_pasted_run_is_an_interval(tmp_path):
    assert read_text_in(TOTALS + TOTALS.replace("2.500", "4.000"),
                        tmp_path).series("dt_ns") == [25e8, 4e9]


@pytest.mark.parametrize("place, scope, id", [("CPU3 ", "cpu", "cpu3"),
                                              ("S0-D0-C1   2 ", "core", "S0-D0-C1"),
                                              ("S1  128 ", "socket", "socket1"),
                                              ("  GC Thread#0-412 ", "thread", "GC Thread#0-412")])
def test_intervals_and_places_in_the_default_layout(tmp_path, place, scope, id):
    text = "#  time  counts unit events\n" + "".join(
        f"     {time}.000000000 {place}   {count}      cycles     #  1.0 GHz\n"
        f"     {time}.000000000 {place}     1.50 MiB  reads\n"
        for time, count in ((1, "100"), (3, "1,200")))
    recording = read_text_in(text + " Performance counter stats for 'x':\n 1,300  cycles\n",
                             tmp_path)
    assert recording.series("cycles", scope, id) == [100, 1200]
    assert recording.series("dt_ns") == [1e9, 2e9] and recording.total("reads") == 3


def lines(*counts, time=""):
    """A count is a value and an event, then maybe its unit, percentage and enabled time."""
    def line(value, event, unit="", percent=100, enabled=10**9):
        return f"{time}{value},{unit},{event},{enabled * percent // 100},{percent}.00,,\n"
    return "".join(line(*count) for count in counts)


@pytest.mark.parametrize("cycles, instructions",
                         [("cpu/cpu-cycles/", "cpu/instructions/"),
                          ("cpu_core/cycles/u", "cpu_core/instructions/u"),
                          ("armv8_pmuv3_0/cpu_cycles/", "armv8_pmuv3_0/inst_retired/"),
                          ("cycles [cpu]", "instructions [cpu]"),
                          ("cpu/CPU_CLK_UNHALTED.THREAD,period=9/", "cpu@inst_retired.any@")])
def test_an_event_under_any_pmus_name_reaches_the_built_in_metrics(tmp_path, cycles, instructions):
    assert averages_of(lines((4, cycles), (6, instructions)), tmp_path)["avg"]["ipc"] == 1.5


@pytest.mark.parametrize("event", ["cpu/A.B,cmask=6,inv/", "cpu/a.b,inv=1,cmask=0x6/", "A.B:i1:c6",
                                   r"cpu@A.B\,cmask\=6\,inv@"])
def test_terms_and_modifiers_are_one_and_a_count_without_them_is_another(tmp_path, event):
    text = "".join(f"{value};;{name};1000;100.00\n" for value, name in
                   [(1, "cpu/A.B/"), (2, "cpu/A.B,cmask=6/"), (3, event)])
    found = averages_of(text, tmp_path, metrics={"a": "A.B", "b": "[A.B:c6]", "c": "[A.B:c6:i1]"})
    assert found["avg"].tolist() == [1, 2, 3]


def test_core_types_of_a_machine_are_added_and_those_of_a_task_are_weighed(tmp_path):
    formulas = {"c": "cycles", "s": "slots"}
    machine = lines((100, "cpu_core/cycles/", "", 40, 8 * 10**9),
                    (10, "cpu_atom/cycles/", "", 40, 16 * 10**9), (5, "cpu_core/slots/"))
    assert averages_of(machine, tmp_path, metrics=formulas)["avg"].to_dict() == {"c": 110}
    # A third of the time is lost to multiplexing.
    task = lines((300, "cpu_core/cycles/", "", 40), (30, "cpu_atom/cycles/", "", 20),
                 (60, "cpu_core/slots/", "", 40))
    assert averages_of(task, tmp_path, metrics=formulas)["avg"].to_dict() == {"c": 210}
    assert averages_of(task, tmp_path, metrics=formulas, scope="pmu")["avg"].dropna().to_dict() == {
        ("cpu_core", "c"): 200, ("cpu_atom", "c"): 10, ("cpu_core", "s"): 40}


def bandwidth(text, folder):
    return averages_of(text, folder, "--cpu-id",
                       "GenuineIntel-6-6A")["avg"].get("dram_read_bandwidth")


@pytest.mark.parametrize("counts", [
    [(10**6, "UNC_M_CAS_COUNT.RD")], [(64 * 10**6, "unc_m_cas_count.rd", "Bytes")],
    [(64, "uncore_imc/cas_count_read/", "MB")],
    [(250000, f"uncore_imc_{unit}/UNC_M_CAS_COUNT.RD/") for unit in range(4)],
    [(32, f"cas_count_read [uncore_imc_{unit}]", "MB") for unit in range(2)],
    [(125000, "UNC_M_CAS_COUNT.RD", "", 100, 2 * 10**9)] * 8,
    [(10**6, "UNC_M_CAS_COUNT.RD", "", 50, 8 * 10**9)] * 2,
], ids=["count", "bytes", "kernel", "units", "suffix", "repeated units", "repeated groups"])
def test_memory_bandwidth_is_the_same_however_perf_printed_it(tmp_path, counts):
    assert bandwidth(lines(*counts, time="1.000000000,"), tmp_path) == 64


def test_one_channel_or_an_unknown_unit_gives_no_bandwidth(tmp_path):
    for count in (5, "uncore_imc_0/UNC_M_CAS_COUNT.RD/"), (5, "UNC_M_CAS_COUNT.RD", "lines"):
        found = bandwidth(lines(count, (1, "page-faults"), time="1.000000000,"), tmp_path)
        assert pandas.isna(found)


@pytest.mark.parametrize("percent, time", [(50, "1.000000000,"), (100, "")])
def test_lines_that_may_be_units_or_groups_give_no_bandwidth_and_say_why(tmp_path, percent, time):
    repeats = [(125000, "UNC_M_CAS_COUNT.RD", "", percent, 10**9)] * 4
    text = lines(*repeats, (10**9, "duration_time", "ns"), (1, "page-faults"), time=time)
    assert pandas.isna(bandwidth(text, tmp_path))
    (tmp_path / "perf.csv").write_text(text)
    said = postprocess("perf.csv", "--formats", "none", cwd=tmp_path).stderr
    assert "UNC_M_CAS_COUNT.RD may be of its units or of several groups" in said


def test_a_sum_is_empty_when_a_cpu_got_no_turn_on_a_counter(tmp_path):
    recording = read_text_in(TWO_CPUS.replace("umask=2/,0,100.00", "umask=2/,0,0.00"), tmp_path)
    assert recording.series("cpu/event=1,umask=2/") == [None, 15]


@pytest.mark.parametrize("time", ["", "1.500000000,"])
@pytest.mark.parametrize("header", [0, None])
def test_pandas_row_numbers_are_passed_over(tmp_path, time, header):
    text = lines((1000, "cycles"), (3000, "instructions"), (7, "branches"), time=time)
    saved = pandas.read_csv(io.StringIO(text), header=header).to_csv()
    assert read_text_in(saved, tmp_path).rows == read_text_in(text, tmp_path).rows


def test_milliseconds_may_have_thousands_and_decimals(tmp_path):
    assert read_text_in(lines(('"2,000.51"', "task-clock", "msec")),
                        tmp_path).total("task-clock") == 2000.51


def test_a_metric_file_gives_the_entries_that_can_be_resolved(tmp_path):
    (tmp_path / "m.json").write_text(
        '[{"ArchStdEvent": "lost"}, {"MetricName": "odd", "MetricExpr": "a +* b"},'
        '{"ArchStdEvent": "own", "MetricExpr": "2 * CPU_CYCLES"}]')
    (tmp_path / "perf.txt").write_text(lines((4, "cycles")))
    results = Results(tmp_path, tmp_path / "perf.txt", "-m", tmp_path / "m.json", metrics=None)
    assert results.averages()["avg"].to_dict() == {"own": 8}
    assert "lost is left out" in results.stderr and "odd is left out" in results.stderr
