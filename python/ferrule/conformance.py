"""Checking that a backend computes every op correctly."""

from ._core._conformance import *
