"""Seeds for spectra that must all differ. A test gets the same ones whichever tests ran before it."""

import itertools
import zlib

_seeds = itertools.count(1000)


def start_seeds(test):
    """Each test has its own, since tests that share a service must not repeat a spectrum."""
    global _seeds
    _seeds = itertools.count(1000 + zlib.crc32(test.encode()))


def next_seed():
    return next(_seeds)
