"""Transcribing and speaking, with Whisper and Voxtral."""

from ._core._speech import *
