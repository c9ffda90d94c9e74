"""What the `ferrule` command and the package both need from Python.

It stands apart so that the command starts without loading the extension or NumPy, whose memory
would count toward the peak of a run with a budget.
"""
