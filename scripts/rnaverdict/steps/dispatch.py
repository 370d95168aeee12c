"""Call one function of steps/ from a rule's shell command.

    step.py MODULE.FUNCTION ['{"name": value}'] [name=text ...]

Values are converted to the function's annotated types; an empty string becomes None.

Snakemake's `script:` would rerun its rule whenever the file is newer, so after every upgrade, and
would let an installed copy of the package shadow the workflow's own.
"""

import json
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

from rnaverdict.schema.errors import exit_on_user_error


def main(argv: Sequence[str]) -> None:
    """Call the function that `argv[0]` names, with the keyword arguments in `argv[1:]`."""
    module, _, name = argv[0].rpartition(".")
    function = getattr(import_module(f"rnaverdict.steps.{module}"), name)
    keyword_arguments: dict[str, Any] = {}
    for argument in argv[1:]:
        key, _, text = argument.partition("=")
        keyword_arguments |= json.loads(argument) if argument[0] == "{" else {key: text}
    types = get_type_hints(function)
    with exit_on_user_error():
        function(
            **{
                key: _convert_argument(value, types.get(key))
                for key, value in keyword_arguments.items()
            }
        )


def serialize_arguments(**values: Any) -> str:
    """Serialize `values` as one JSON command-line argument for `main`."""
    return json.dumps(values, default=str)


def _convert_argument(value: Any, annotation: Any) -> Any:
    if value is None or value == "":
        return None
    if isinstance(annotation, UnionType):
        return _convert_argument(value, get_args(annotation)[0])
    if get_origin(annotation) in (list, Sequence):
        return [_convert_argument(item, get_args(annotation)[0]) for item in value]
    return annotation(value) if annotation in (Path, int) else value
