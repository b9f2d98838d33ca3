"""The base of all settings and file schemas."""

from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator

from wann.errors import unknown


class Settings(BaseModel):
    """Frozen values that refuse NaN and unknown keys, suggesting the key that was meant."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        if isinstance(values, dict):
            known = cls.model_fields
            for key in values:
                if key not in known:
                    raise unknown("key", key, known)
        return values
