"""Listing, selecting and parsing the notebooks."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

lazy import nbformat
lazy from nbformat import NotebookNode

from boostlib.report import paths


def list_names() -> list[str]:
    """Return the names in reading order: the warm-up, the chapters, the other activities."""
    names = sorted(path.stem for path in paths.NOTEBOOK_DIRECTORY.glob("[!.]*.ipynb"))
    return sorted(names, key=lambda name: (name != "warm-up", not is_chapter(name)))


def select_names(prefixes: Sequence[str]) -> list[str]:
    """Return the names that start with any of `prefixes`, or all names if it is empty."""
    names = list_names()
    selected = {name for prefix in prefixes for name in match_prefix(prefix, names)}
    return [name for name in names if name in selected or not prefixes]


def match_prefix(argument: str, names: list[str]) -> list[str]:
    """Return the `names` that `argument` selects: a number, a prefix or a notebook's path."""
    prefix = Path(argument).name.removesuffix(".ipynb")
    if prefix.isdigit():
        prefix = prefix.zfill(2)  # otherwise 1 would select 10
    matches = [name for name in names if prefix and name.startswith(prefix)]
    if not matches:
        raise ValueError(
            f"no notebook's name starts with {argument!r}: there are {', '.join(names)}"
        )
    return matches


def is_chapter(name: str) -> bool:
    return name[0].isdigit()


def is_problem_sheet(name: str) -> bool:
    """Return whether the notebook's parameters and answers must be kept from students."""
    return name.lower().startswith("problems")


def is_lecture(name: str) -> bool:
    """Return whether the notebook is on the page and has a deck. Those with solutions are not."""
    return "homework" not in name.lower() and not is_problem_sheet(name)


def reads_results(notebook: NotebookNode) -> bool:
    """Return whether the metadata of `notebook` asks for it to run after all the others."""
    return bool(notebook.metadata.get("boostlib", {}).get("reads_results"))


def parse_notebook(content: bytes, path: Path) -> NotebookNode:
    """Return the notebook in `content`, or raise a ValueError that names `path`."""
    try:
        notebook = nbformat.reads(content.decode("utf-8-sig"), as_version=4)
        compute_source_digest(notebook)  # fails if a cell lacks a required field
    except (AttributeError, KeyError, TypeError, ValueError, nbformat.ValidationError) as error:
        raise ValueError(f"{path} is not a readable notebook: restore it or remove it") from error
    return notebook


def compute_source_digest(notebook: NotebookNode) -> str:
    """Return a digest of what an author writes. Executing and saving do not change it."""
    authored = [
        (
            cell.cell_type,
            cell.source,
            cell.get("attachments") or None,
            cell.metadata.get("slideshow", {}).get("slide_type") or None,
            cell.metadata.get("tags") or None,
        )
        for cell in notebook.cells
    ]
    return hashlib.sha256(json.dumps(authored, sort_keys=True).encode()).hexdigest()
