"""An answer as plain JSON values."""

import dataclasses
import math
from typing import Any


def as_plain(value: Any) -> Any:
    """Records become objects, and a number that is missing or infinite becomes null."""
    if hasattr(value, "to_dict"):
        value = value.to_dict()
    elif hasattr(value, "_asdict") or dataclasses.is_dataclass(value):
        value = vars(value) if dataclasses.is_dataclass(value) else value._asdict()
    if isinstance(value, dict):
        return {name: as_plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(as_plain, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value
