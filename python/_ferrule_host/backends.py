"""Backends that are installed as Python packages."""

from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path


def drop_ins() -> list[Path]:
    """An entry point `NAME = "package"` registers that package's NAME.toml. None is imported."""
    files = []
    for entry in sorted(entry_points(group="ferrule.backends"), key=lambda entry: entry.name):
        top, *below = entry.module.split(".")
        spec = find_spec(top)
        folders = (spec.submodule_search_locations if spec else None) or []
        paths = (Path(folder, *below, f"{entry.name}.toml") for folder in folders)
        found = next(filter(Path.is_file, paths), None)
        if found is None:
            owner = entry.dist.name if entry.dist else entry.module
            raise FileNotFoundError(
                f"{owner} registers the backend {entry.name}, but its package {entry.module} has "
                f"no {entry.name}.toml; install it again, or uninstall it"
            )
        files.append(found)
    return files
