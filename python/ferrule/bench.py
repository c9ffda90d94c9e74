"""Timing a backend beside this machine's limits."""

from ._core._bench import *
