"""Workflow configuration: schema validation, defaults and absolute paths."""

import difflib
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml

from rnaverdict.schema.errors import InputError, raise_problems
from rnaverdict.schema.files import WORKFLOW, open_text, resolve_user_path

if TYPE_CHECKING:
    from jsonschema import ValidationError

type Config = dict[str, Any]


@cache
def load_config_schema() -> Config:
    """Return the JSON schema of the configuration."""
    return read_yaml(WORKFLOW / "config" / "schemas" / "config.schema.yaml")


def read_yaml(path: Path) -> Config:
    """Return the mapping in the YAML file `path`, or raise InputError."""
    with open_text(path) as stream:
        try:
            content = yaml.safe_load(stream) or {}
        except (yaml.YAMLError, ValueError, RecursionError) as error:  # a date such as 2024-13-01
            raise InputError(f"{path}: not valid YAML. {error}") from None
    if not isinstance(content, dict):
        raise InputError(f"{path}: expected lines of the form `key: value`.")
    return content


def resolve_config(
    settings: Mapping[str, Any], base_directory: Path, source: object = "config"
) -> Config:
    """Validate `settings`, apply defaults and resolve paths against `base_directory`.

    `source` prefixes the error messages.
    """
    import jsonschema  # slow to import, and most readers need only `read_yaml`

    config = _drop_null_values(settings, load_config_schema())
    errors = jsonschema.Draft202012Validator(load_config_schema()).iter_errors(config)
    raise_problems(
        [f"{source}: {problem}" for error in errors for problem in _format_validation_error(error)]
    )
    return _apply_defaults_and_paths(config, load_config_schema(), base_directory)


def iter_input_paths(config: Any, subschema: Config | None = None) -> Iterator[Path]:
    """Yield every input file or directory that the resolved `config` names."""
    subschema = load_config_schema() if subschema is None else subschema
    if isinstance(config, dict):
        for key, property_schema in subschema.get("properties", {}).items():
            yield from iter_input_paths(config.get(key), property_schema)
    elif isinstance(config, list):
        for item in config:
            yield from iter_input_paths(item, subschema.get("items", {}))
    elif config and subschema.get("format") == "input-path":
        yield Path(config)


def _drop_null_values(value: Any, subschema: Config) -> Any:
    """Drop null keys, so that defaults apply. `limits` has no `properties`: its nulls stay."""
    if not (isinstance(value, Mapping) and "properties" in subschema):
        return value
    return {
        key: _drop_null_values(child, subschema["properties"].get(key, {}))
        for key, child in value.items()
        if child is not None
    }


def _apply_defaults_and_paths(value: Any, subschema: Config, base_directory: Path) -> Any:
    if isinstance(value, dict) and "properties" in subschema:
        return {
            key: _apply_defaults_and_paths(
                value.get(key, property_schema.get("default")), property_schema, base_directory
            )
            for key, property_schema in subschema["properties"].items()
        }
    if isinstance(value, list):
        return [
            _apply_defaults_and_paths(item, subschema.get("items", {}), base_directory)
            for item in value
        ]
    if value is not None and subschema.get("format", "").endswith("-path"):
        return str(resolve_user_path(value, base_directory))
    return value


def _format_validation_error(error: ValidationError) -> list[str]:
    key_path = ".".join(map(str, error.absolute_path))
    subschema: Any = error.schema
    if error.validator != "additionalProperties":
        return [f"`{key_path}`: {error.message}. {subschema.get('description', '')}".rstrip()]
    settings: Any = error.instance
    problems = []
    for key in (str(key) for key in settings if key not in subschema["properties"]):
        close_matches = difflib.get_close_matches(key.lower(), subschema["properties"], n=1)
        remedy = (
            f"Did you mean `{close_matches[0]}`?"
            if close_matches
            else "See config/README.md for the keys."
        )
        problems.append(f"unknown key `{f'{key_path}.{key}'.lstrip('.')}`. {remedy}")
    return problems
