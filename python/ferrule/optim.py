"""Optimizers, clipping and schedules."""

from ._core._optim import *
