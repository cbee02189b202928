"""The real libusb, on umockdev's made-up /sys. As in a container, no udev event reaches it."""

import json
import shutil
import subprocess
import sys

from tests.support import missing

NANO = """\
P: /devices/usb1/1-1
N: bus/usb/001/007
E: DEVNAME=/dev/bus/usb/001/007
E: DEVTYPE=usb_device
E: SUBSYSTEM=usb
A: busnum=1\\n
A: devnum=7\\n
A: speed=12\\n
A: bConfigurationValue=1\\n
H: descriptors=120100020000004051040042000100000001\
090229000101008032090400000203000000092111010001221C000705810340000107050103400001
"""
SEARCHES = """
import json, os
from pathlib import Path
from specsort_drivers.nirscan import identify
from specsort_drivers.nirscan.transports.libusb import find

root = Path(os.environ["UMOCKDEV_DIR"])
plugged, pulled = root / "sys/bus/usb/devices/1-1", root / "pulled"
seen = []
for source, target in [(plugged, pulled), (pulled, plugged)] * 2:
    source.rename(target)
    seen.append([transport.name for transport in find()])
files = []
for _ in range(20):
    [problem] = identify(find(), timeout=0.01).values()
    files.append(len(os.listdir("/proc/self/fd")))
stale = find()
plugged.rename(pulled)
print(json.dumps([seen, files, str(problem), str(*identify(stale).values())]))
"""


def test_replugged_unit_is_found_without_udev_and_searching_leaks_nothing(tmp_path):
    if not shutil.which("umockdev-run"):
        missing("umockdev")
    (description := tmp_path / "nano.umockdev").write_text(NANO)
    command = ["umockdev-run", "--device", description, "--", sys.executable, "-c", SEARCHES]
    seen, files, problem, gone = json.loads(
        subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    )
    assert seen == [[], ["USB bus 1 device 7"]] * 2
    assert files[-1] == files[0]
    # The made-up device has descriptors, but takes no transfers.
    assert "USB bus 1 device 7" in problem
    assert "No such device" in gone
