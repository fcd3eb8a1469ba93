"""The trace is valid JSON that holds every run and wait, whatever the jobs are named."""

import errno
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from decimal import Decimal
from pathlib import Path

from harness import check_each, run

PROGRAM = sys.argv[1]


def trace(name, from_environment=False):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "trace.json"
        path.write_text("x" * 100000)
        if from_environment:
            run(PROGRAM, name, env=os.environ | {"CAWAIT_TRACE": str(path)})
        else:
            subprocess.run([PROGRAM, name, path], check=True, timeout=300)
        return json.loads(path.read_bytes().decode("utf-8"), parse_float=Decimal)


def every_run_and_wait_is_there(from_environment):
    events = trace("dozy", from_environment)
    runs = [event for event in events if event["ph"] == "X"]
    pooled = Counter(event["args"]["id"] for event in runs if event["name"] == "pooled")
    assert list(pooled.values()) == [11] * 3, pooled
    assert len({event["pid"] for event in events}) == 1
    assert len({event["tid"] for event in runs}) > 1
    waits = [(event, events[at + 1]) for at, event in enumerate(events) if event["ph"] == "b"]
    for begin, end in waits:
        assert end["ph"] == "e" and end["id"] == begin["id"] and end["ts"] >= begin["ts"]
    dozy = [begin for begin, _ in waits if begin["args"]["job"] == "dozy"]
    assert [(each["name"], each["args"]["at"]) for each in dozy] == [
        ("co_sleep", "traced.c:11"), ("co_pause", "traced.c:12")], dozy


def slices_do_not_cross(_):
    """Readers drop or misplace slices that partly overlap on a thread, or under one async id."""
    events, tracks = trace("dozy"), defaultdict(list)
    for event, after in zip(events, events[1:] + [None]):
        if event["ph"] == "X":
            tracks["thread", event["tid"]].append((event["ts"], event["ts"] + event["dur"]))
        elif event["ph"] == "b":
            assert all(after[key] == event[key] for key in ("cat", "name", "pid")), (event, after)
            tracks["job", event["id"]].append((event["ts"], after["ts"]))
    for track, slices in tracks.items():
        times = [time for each in sorted(slices) for time in each]
        assert times == sorted(times), track


def names_stay_text(name):
    names = {event["name"] for event in trace(name) if event["ph"] == "X"}
    assert name[:127].decode(errors="replace") in names, names


def a_full_disk_is_an_error(_):
    run(PROGRAM, "dozy", "/dev/full", status=errno.ENOSPC)


check_each(lambda check: check[0](check[1]), {
    "from a call": (every_run_and_wait_is_there, False),
    "from the environment": (every_run_and_wait_is_there, True),
    "tracks": (slices_do_not_cross, None),
    "punctuation": (names_stay_text, b'"},{"a":"\\\n\t\x01%s'),
    "UTF-8": (names_stay_text, "é€😀".encode()),
    "bad UTF-8": (names_stay_text, b"\xff\xc0\x80\xed\xa0\x80\xc3"),
    "cut in a character": (names_stay_text, "é".encode() * 200),
    "full disk": (a_full_disk_is_an_error, None),
})
