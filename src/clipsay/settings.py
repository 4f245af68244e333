"""The base of everything that is configured and stored as JSON."""

from pydantic import BaseModel, ConfigDict


class Settings(BaseModel):
    """Frozen and hashable; a key that it does not know is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)
