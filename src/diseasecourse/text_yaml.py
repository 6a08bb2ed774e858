"""YAML as users write it, in which everything but null is text."""

import re
from pathlib import Path
from typing import Any, ClassVar

import yaml

from diseasecourse.errors import DataError

MAX_BYTES = 1_000_000
_TAG = "tag:yaml.org,2002:"


class _TextLoader(yaml.SafeLoader):
    """Leaves all but null as text, so that columns called no, on, 007 or 1e3 keep their names."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        None: [(f"{_TAG}merge", re.compile("^<<$")), (f"{_TAG}null", re.compile("^(null|~|)$"))]
    }

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        """Return a mapping as written, refusing a repeated key, of which YAML keeps the last."""
        node, seen = super().compose_mapping_node(anchor), set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    line = key.start_mark.line + 1
                    raise DataError(f"Line {line} gives {key.value!r} again; keep one.")
                seen.add(key.value)
                key.tag = key.tag.replace("null", "str")
        return node


def _as_text(loader: _TextLoader, node: Any) -> Any:
    return loader.construct_scalar(node)


for _name in ("bool", "int", "float", "binary", "timestamp"):  # even under a tag such as !!bool
    _TextLoader.add_constructor(f"{_TAG}{_name}", _as_text)


def read_yaml(path: Path) -> Any:
    """Return a file's content, as dicts, lists, text and ``None``."""
    if path.stat().st_size > MAX_BYTES:
        raise DataError("It is past the limit of 1 MB for a file of settings.")
    try:
        return yaml.load(path.read_bytes(), _TextLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise DataError(
            f"Line {line} is not valid YAML ({error.problem}). Indent with spaces, and put single "
            "quotes round a name or path that holds punctuation."
        ) from None
    except DataError:
        raise
    except (yaml.YAMLError, RecursionError, ValueError):
        raise DataError("It is not plain YAML in UTF-8 text.") from None
