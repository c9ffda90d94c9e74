"""`python -m ferrule` is the `ferrule` command."""

from _ferrule_host.command import main

main()
