"""Notebooks as files: read from Markdown, cleaned after a run, and kept in step with their pair."""

import base64
import hashlib
import io
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import jupytext
import nbformat
from jupytext.combine import combine_inputs_with_outputs
from nbformat import NotebookNode
from PIL import Image

FACTS = "application/vnd.diseasecourse+json"  # an output through which a chapter tells the build
RECORD = "diseasecourse"  # the key in a notebook's metadata that describes its run

_METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"file_extension": ".py", "name": "python", "pygments_lexer": "ipython3"},
}


def read(path: Path) -> NotebookNode:
    """Return the notebook in an ``.ipynb`` or a MyST Markdown file."""
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".ipynb":
        return nbformat.reads(text, as_version=4)
    return tidied(jupytext.reads(text, fmt="md:myst"))


def write(notebook: NotebookNode, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(nbformat.writes(notebook) + "\n", encoding="utf-8", newline="\n")


def record_of(notebook: NotebookNode) -> dict[str, Any]:
    """Return how a notebook was run: profile, seed, seconds, data, inputs, claims and more."""
    return dict(notebook.metadata[RECORD])


def code(notebook: NotebookNode) -> list[str]:
    """Return the source of each code cell."""
    return [cell.source for cell in notebook.cells if cell.cell_type == "code"]


def sets_parameters(cell: NotebookNode) -> bool:
    return "parameters" in cell.metadata.get("tags", ())


def outputs(notebook: NotebookNode) -> Iterator[NotebookNode]:
    for cell in notebook.cells:
        yield from cell.get("outputs", ())


def tidied(notebook: NotebookNode) -> NotebookNode:
    """Return the notebook without parameters or timings, and with ids that follow its text."""
    cells = []
    seen: Counter[str] = Counter()
    for cell in notebook.cells:
        if "injected-parameters" in cell.metadata.get("tags", ()):
            continue
        seen[cell.source] += 1
        name = hashlib.sha256(f"{seen[cell.source]} {cell.source}".encode()).hexdigest()[:12]
        kept = {k: v for k, v in cell.metadata.items() if k in ("tags", "mystnb") and v}
        cells.append(nbformat.from_dict({**cell, "id": name, "metadata": kept}))
    record = {RECORD: notebook.metadata[RECORD]} if RECORD in notebook.metadata else {}
    return nbformat.v4.new_notebook(cells=cells, metadata=nbformat.from_dict(_METADATA | record))


def take_facts(notebook: NotebookNode) -> dict[str, Any]:
    """Remove and return what the chapter told the build: its data, inputs and claims."""
    facts: dict[str, Any] = {"data": "", "inputs": {}, "claims": []}
    for output in outputs(notebook):
        told = output.get("data", {}).get(FACTS, {})
        facts["data"] = told.get("data", facts["data"])
        facts["inputs"] |= told.get("inputs", {})
        facts["claims"] += told.get("claims", [])
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = [out for out in cell.outputs if FACTS not in out.get("data", {})]
    return facts


def redacted(value: Any, replacements: Mapping[str, str]) -> Any:
    """Return a notebook's outputs, or any part of them, with each text replaced."""
    if isinstance(value, dict):
        return NotebookNode(
            (key, part if key == "image/png" else redacted(part, replacements))
            for key, part in value.items()
        )
    if isinstance(value, list):
        return [redacted(part, replacements) for part in value]
    if isinstance(value, str):
        for text in sorted(replacements, key=len, reverse=True):
            value = value.replace(text, replacements[text])
    return value


def compact_images(notebook: NotebookNode) -> None:
    """Store each figure in 256 colours, which takes about a third of the space."""
    for output in outputs(notebook):
        if "image/png" in output.get("data", {}):
            image = Image.open(io.BytesIO(base64.b64decode(output.data["image/png"])))
            flat = Image.alpha_composite(
                Image.new("RGBA", image.size, "white"), image.convert("RGBA")
            )
            small = flat.convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=2)
            buffer = io.BytesIO()
            small.save(buffer, "png", optimize=True)
            output.data["image/png"] = base64.b64encode(buffer.getvalue()).decode()


def synced(markdown: NotebookNode, run: NotebookNode) -> NotebookNode:
    """Return the Markdown's cells with the outputs of an earlier run."""
    merged = combine_inputs_with_outputs(markdown, run, fmt="md:myst")
    for cell, original in zip(merged.cells, markdown.cells, strict=True):
        cell.metadata = original.metadata
    merged.metadata = run.metadata
    return tidied(merged)
