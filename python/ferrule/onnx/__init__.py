"""ONNX files as layers."""

from .._core._onnx import *
