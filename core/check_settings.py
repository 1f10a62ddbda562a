"""The gates' policy. A project may set all of it; with a base, the base's values hold."""

from pydantic import BaseModel, Field


class CheckSettings(BaseModel):
    strict: bool = False
    max_complexity: int = Field(default=10, ge=1)
    min_mutation_score: float = Field(default=70, ge=0, le=100)
    mutate: tuple[str, ...] = ()
    """Gitignore-style patterns for the files to mutate. Empty means all shipped code."""
    gate_timeout: float = Field(default=3600, gt=0)
    """Seconds that one gate may take."""
    proof_seconds: float = Field(default=5, gt=0)
    """CrossHair's budget for one condition."""
