"""Driver counters against ethtool, on a veth pair in a namespace of its own."""
import re
import sys

from support.programs import COLLECT, program, run
from support.recording import Recording

COUNTER = "rx_queue_0_xdp_packets"  # with GRO on, veth counts every packet here
SEND = """import socket
with socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as wire:
    for _ in range(100):
        wire.sendto(bytes(60), ("near", 0))
"""
SCRIPT = """
mount -t sysfs sysfs /sys; ip link add near type veth peer name far
for end in near far; do ip link set $end addrgenmode none; ip link set $end up; done
{ethtool} -K near tso off; {ethtool} -K far gro on
{python} send.py; {ethtool} -S far
{collect} --sources nic --nic-counters '*_xdp_packets' -i 1h --app '{python} send.py'
{ethtool} -S far
"""


def test_a_chosen_counter_rises_as_ethtool_says(tmp_path):
    (tmp_path / "send.py").write_text(SEND)
    script = SCRIPT.format(ethtool=program("ethtool"), python=sys.executable, collect=COLLECT)
    shown = run("unshare", "--mount", "--net", "sh", "-ec", script, cwd=tmp_path).stdout
    before, after = map(int, re.findall(rf"{COUNTER}: (\d+)", shown))
    found = Recording(tmp_path / "perfstat.csv")
    assert found.series(f"nic_{COUNTER}", "net", "far") == [after - before] == [100]
    assert "nic_peer_ifindex" not in found.columns
