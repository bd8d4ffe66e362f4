"""--listen against Prometheus itself."""
import json
import os
import subprocess

import pytest

from support.machine import free_port, scrape, stepped
from support.programs import debian_folder, run, wait_until


@pytest.fixture(scope="module")
def programs():
    return debian_folder("prometheus") / "usr/bin"


def test_promtool_finds_no_fault_in_any_source(tmp_path, programs):
    port = free_port()
    with stepped(tmp_path / "out.csv", "--listen", port, "--cpu", "--cgroup", "/",
                 "--pid", os.getpid(), "--sched=summary") as recorder:
        recorder.step()
        text = scrape(port)
    assert text.count("# TYPE") > 100
    run(programs / "promtool", "check", "metrics", input=text)


def test_prometheus_scrapes_the_right_value(tmp_path, programs):
    port, web_port = free_port(), free_port()
    (tmp_path / "config.yml").write_text(json.dumps({"scrape_configs": [{
        "job_name": "countertop", "scrape_interval": "1s",
        "static_configs": [{"targets": [f"127.0.0.1:{port}"]}]}]}))

    def answer():
        try:
            reply = scrape(web_port, "/api/v1/query?query=countertop_memory_total_bytes")
        except OSError:
            return None
        return json.loads(reply)["data"]["result"]

    with stepped(tmp_path / "out.csv", "--listen", port), subprocess.Popen(
            [programs / "prometheus", "--config.file=config.yml", "--storage.tsdb.path=data",
             f"--web.listen-address=127.0.0.1:{web_port}"], cwd=tmp_path) as server:
        try:
            series, = wait_until(answer)
        finally:
            server.kill()
    assert int(series["value"][1]) == os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE")
