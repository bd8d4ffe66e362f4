"""postprocess --follow."""
import signal
import subprocess

import pytest

from support.programs import COLLECT, POSTPROCESS, postprocess, run
from support.recording import stamp
from support.results import metric_file

HEADER = "# countertop,1\ntime,dt_ns,scope,id,a,b\n"


def interval(t, a, b=""):
    return f"{stamp(t)},1000000000,net,lo,1,\n{stamp(t)},1000000000,system,,{a},{b}\n"


@pytest.fixture
def follow(tmp_path):
    started = []

    def start(operand):
        metrics = metric_file(tmp_path, {"double": "2 * a", "late": "b"})
        started.append(subprocess.Popen(["timeout", "60", POSTPROCESS, "--follow", operand, "-m",
                                         metrics], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                        text=True, cwd=tmp_path))
        return started[-1]

    yield start
    for process in started:
        process.terminate()
        process.wait()


def lines(process, count):
    return [process.stdout.readline().split() for _ in range(count)]


@pytest.mark.parametrize("operand", ["-", "growing.csv"])
def test_each_interval_is_printed_as_soon_as_it_is_whole(tmp_path, follow, operand):
    with open(tmp_path / "growing.csv", "w") as file:
        process = follow(operand)
        out = process.stdin if operand == "-" else file
        print(HEADER + interval(1, 5) + interval(2, 123)[:-4], end="", file=out, flush=True)
        assert lines(process, 4) == [["time", "double", "id"], ["UTC"],
                                     ["12:00:01.000", "10.00", "system"],
                                     ["12:00:01.000", "2.00", "lo"]]
        print(interval(2, 123)[-4:], end="", file=out, flush=True)
        assert lines(process, 2)[0] == ["12:00:02.000", "246.00", "system"]
        print(interval(3, 1, 7) + f"# end,{stamp(3)},timeout", file=out, flush=True)
        assert lines(process, 4)[::2] == [["time", "double", "late", "id"],
                                          ["12:00:03.000", "2.00", "7.00", "system"]]
        assert process.wait() == 0
    assert not list(tmp_path.glob("metric_out*"))


def test_a_signal_ends_the_wait(tmp_path, follow):
    (tmp_path / "in.csv").write_text(HEADER + interval(1, 5))
    process = follow("in.csv")
    lines(process, 4)
    process.terminate()
    assert process.wait() in (-signal.SIGTERM, 128 + signal.SIGTERM)


def test_a_pipe_from_collect_shows_the_headline_metrics():
    recorded = run(COLLECT, "-o", "-", "-i", "0.05", "-t", "0.2", "--sources=cpu,memory").stdout
    printed = postprocess("--follow", "-", input=recorded).stdout.splitlines()
    assert "memory_utilization" in printed[0]
    assert sum(line[0].isdigit() for line in printed) == recorded.count(",system,")
