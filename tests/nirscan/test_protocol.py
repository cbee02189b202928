import itertools
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from specsort_drivers.nirscan.commands import Command, File
from specsort_drivers.nirscan.errors import LinkError, RefusedError
from specsort_drivers.nirscan.protocol import Link
from specsort_drivers.nirscan.scan import Scan
from specsort_models.errors import InstrumentError
from tests.nirscan.real import FOLDER, dat
from tests.support import needs_data

hexed = bytes.fromhex
UART_VERSIONS = hexed("41 42 43 44 DA 00 00 00 C0 00 02 00 16 02 44 43 42 41")
UART_START = hexed("41 42 43 44 5E 00 00 00 40 01 03 00 18 02 00 44 43 42 41")
UART_STARTED = hexed("41 42 43 44 5D 00 00 00 40 01 02 00 18 02 44 43 42 41")
UART_SELECT = hexed("41 42 43 44 F0 00 00 00 C0 00 03 00 2D 00 00 44 43 42 41")
UART_SIZE = hexed("41 42 43 44 EF 01 00 00 C0 00 06 00 2D 00 EE 0E 00 00 44 43 42 41")
UART_GAP = b"ABCD" + hexed("10 00 00 00 10 00 00 00") + b"DCBA"
UART_BAD_CHECKSUM = b"ABCD" + hexed("D0 00 00 00 D0 00 00 00") + b"DCBA"


class Scripted:
    """Gives each write the next of the replies."""

    def __init__(self, *replies, uart=False):
        self.is_uart, self.replies, self.written, self.waiting = uart, list(replies), [], b""

    def write(self, data):
        self.written.append(data)
        self.waiting += self.replies.pop(0) if self.replies else b""

    def read(self, size, timeout):
        data, self.waiting = self.waiting[:size], self.waiting[size:]
        return data


def reports(message):
    return message + bytes(-len(message) % 64)


def link_to(transport, sequence=0):
    link = Link(transport)
    link.sequence = itertools.repeat(sequence)
    return link


def test_usb_frames_equal_the_documented_examples():
    transport = Scripted(reports(hexed("C0 00 1C 00") + bytes(range(28))), reports(hexed("40 01 00 00")))
    link = Link(transport)
    assert link.send(Command.VERSIONS) == bytes(range(28))
    assert link.send(Command.START_SCAN, 0) == b""
    assert transport.written == [reports(hexed("C0 00 02 00 16 02")), reports(hexed("40 01 03 00 18 02 00"))]


def test_uart_frames_equal_the_documented_examples():
    transport = Scripted(UART_SIZE, UART_STARTED, uart=True)
    link = Link(transport)
    assert link.send(Command.SELECT_FILE, 0) == (3822).to_bytes(4, "little")
    assert link.send(Command.START_SCAN, 0) == b""
    with pytest.raises(LinkError):
        link_to(transport).send(Command.VERSIONS)
    assert transport.written[:3] == [UART_SELECT, UART_START, UART_VERSIONS]


@pytest.mark.parametrize("bench", ["uart"], indirect=True)
def test_simulator_answers_with_the_documented_uart_frames(bench):
    import serial

    corrupt = UART_VERSIONS.replace(b"\xda", b"\xdb")
    exchanges = [
        (corrupt, UART_BAD_CHECKSUM),
        (UART_VERSIONS[:9], UART_GAP),
        (UART_SELECT, UART_SIZE),
        (UART_START, UART_STARTED),
    ]
    with serial.Serial(bench.port, timeout=20) as port:
        for request, reply in exchanges:
            port.write(request)
            assert port.read(len(reply)) == reply


@needs_data
def test_captured_usb_replies_decode():
    capture = (FOLDER / "ti_slew_column_usb_capture.bin").read_bytes()
    # Whoever captured them dropped most of each last report's padding.
    replies = [reports(capture[start : start + 520]) for start in range(0, len(capture), 520)]
    transport = Scripted(reports(hexed("C0 00 04 00 EE 0E 00 00")), *replies)
    blob = link_to(transport).read_file(File.LAST_SCAN)
    assert blob == dat("ti_slew_column_usb")
    assert not transport.replies and not transport.waiting
    assert np.array_equal(Scan.decode(blob).counts[[0, 227]], [18693, 3220])


def test_long_usb_request_has_one_header():
    transport = Scripted(b"", b"", reports(hexed("40 00 04 00 01 00 00 00")))
    blob = bytes(range(155))
    assert Link(transport).ask(Command.APPLY_SLEW_CONFIGURATION, blob) == 1
    assert [len(report) for report in transport.written] == [64] * 3
    assert b"".join(transport.written) == reports(hexed("40 00 9D 00 1E 02") + blob)


@pytest.mark.parametrize("complaint", [UART_GAP, UART_BAD_CHECKSUM])
def test_request_that_arrived_damaged_is_sent_again(complaint):
    transport = Scripted(complaint, UART_STARTED, uart=True)
    link_to(transport, 1).send(Command.START_SCAN, 0)
    assert transport.written == [UART_START] * 2


def test_scan_is_not_started_twice_when_its_reply_is_lost():
    transport = Scripted()
    with pytest.raises(LinkError, match="start scan"):
        Link(transport).send(Command.START_SCAN, 0)
    assert len(transport.written) == 1


def test_error_reply_names_the_command():
    with pytest.raises(RefusedError, match="03/FD"):
        Link(Scripted(reports(hexed("D0 00 00 00")))).send(Command.INNOSPECTRA_MODEL)


def test_no_command_that_harms_a_unit_can_be_sent():
    harmless = """0216 0233 023C 03FD 0403 0404 0405 0222 0220 0223 0224 021E 022E 040C 0225 0105 0237 0218
        002D 002E 022A 0300 0302 030A 030E"""
    assert {command.address[::-1].hex().upper() for command in Command} == set(harmless.split())
    transport = Scripted()
    with pytest.raises(TypeError, match="safe to send"):
        Link(transport).send((0x40, 0x02, 0x36))
    with pytest.raises(ValueError, match="not a valid Command"):
        Command((0x40, 0x02, 0x36, "", ""))
    assert not transport.written


@given(st.booleans(), st.lists(st.binary(max_size=700), max_size=4), st.integers(0, 21), st.integers(1, 255))
def test_noise_on_the_wire_gives_an_error_and_never_wrong_data(uart, noise, position, flip):
    damaged = bytearray(UART_SIZE)
    damaged[position] ^= flip
    with pytest.raises(InstrumentError):
        link_to(Scripted(bytes(damaged), *noise, uart=True)).send(Command.SELECT_FILE, 0)
    with pytest.raises(InstrumentError):
        Scan.decode(link_to(Scripted(*noise, uart=uart), 201).read_file(File.LAST_SCAN))


def test_endless_chatter_does_not_hang_the_link():
    class Chatter(Scripted):
        def read(self, size, timeout):
            return reports(hexed("C0 FF 00 00"))

    start = time.monotonic()
    with pytest.raises(LinkError):
        Link(Chatter(), timeout=0.02).send(Command.VERSIONS)
    assert time.monotonic() - start < 30
