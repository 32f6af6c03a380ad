"""Re-exports names from `catalog.code_similarity`."""

from ..code_similarity import PROGRAMS, families, likeness

__all__ = ["PROGRAMS", "families", "likeness"]
