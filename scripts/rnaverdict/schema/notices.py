"""Structured notices about a cohort or its inputs, and their stored form."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal, Self

LEGACY_CODE = "legacy"


@dataclass(frozen=True)
class Notice:
    """A statement about a cohort. `code` is stable; the wording is not.

    Reports show `message`, which is for the client and may be empty. The terminal adds
    `operator_hint`, which may name options and config keys.
    """

    code: str
    message: str
    operator_hint: str = ""
    severity: Literal["info", "warning"] = "warning"

    def __str__(self) -> str:
        return f"{self.message} {self.operator_hint}".strip()

    def add_prefix(self, prefix: str) -> Self:
        """Return a copy whose message starts with `prefix` and a colon."""
        return replace(self, message=f"{prefix}: {self.message}")


def parse_notices(values: Iterable[Mapping[str, Any] | str]) -> list[Notice]:
    """Return the notices in `values`, which are `asdict` results or, before 0.3.0, strings."""
    return [
        Notice(LEGACY_CODE, value) if isinstance(value, str) else Notice(**value)
        for value in values
    ]


def serialize_notices(notices: Iterable[Notice]) -> dict[str, list[Any]]:
    """Return the provenance keys `notices`, as text, and `notice_details`, as objects."""
    notices = list(notices)
    return {"notices": list(map(str, notices)), "notice_details": list(map(asdict, notices))}


def deserialize_notices(section: Mapping[str, Any]) -> list[Notice]:
    """Return the notices that `serialize_notices`, or an earlier release, put in `section`."""
    return parse_notices(section.get("notice_details") or section.get("notices", []))
