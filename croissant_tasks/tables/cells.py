"""One column's values. Text from a CSV file stays in Arrow for as long as it can, for speed."""

from __future__ import annotations

from collections.abc import Collection
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray


class Cells:
    def __init__(self, values: list[Any] | pa.Array | pa.ChunkedArray) -> None:
        if isinstance(values, pa.ChunkedArray):
            values = values.combine_chunks()
        self.text: pa.Array | None = None if isinstance(values, list) else values
        self._values = values

    def __len__(self) -> int:
        return len(self._values)

    def __getitem__(self, row: int) -> Any:
        return self.values[row] if self.text is None else self.text[int(row)].as_py()

    @cached_property
    def values(self) -> list[Any]:
        found: list[Any] = self._values if self.text is None else self.text.to_numpy(False).tolist()
        return found

    @cached_property
    def types(self) -> set[type]:
        """The types of the values. Arrow's text gives only `str`, even if some values are None."""
        return set(map(type, self.values)) if self.text is None else {str}

    def take(self, rows: NDArray[np.intp]) -> Cells:
        """A negative row gives None."""
        if self.text is not None:
            return Cells(self.text.take(pa.array(rows, mask=rows < 0)))
        padded = np.fromiter([*self.values, None], object, len(self) + 1)
        return Cells(padded[np.where(rows < 0, len(self), rows)].tolist())

    def among(self, words: Collection[str]) -> set[str]:
        """The given words that occur in the column."""
        if self.text is None:
            texts = self.values if str in self.types else []
            return {value for value in texts if type(value) is str and value in words}
        return set(self.text.filter(self.empty_or(words)).unique().to_pylist())

    def empty_or(self, words: Collection[str]) -> NDArray[np.bool_]:
        """Where the value is None, NaN or one of the words."""
        if self.text is not None:
            return np.asarray(pc.is_in(self.text, pa.array([*words, None], self.text.type)))
        if self.types <= {int, bool}:
            return np.zeros(len(self), bool)
        found = (
            v is None or v != v or (type(v) is str and v.strip() in words) for v in self.values
        )
        return np.fromiter(found, bool, len(self))

    def floats(self) -> NDArray[np.float64] | None:
        """The values as floats, with NaN for None. None if any value is not a plain number."""
        try:
            if self.text is not None:
                return np.asarray(self.text.cast(pa.float64()).to_numpy(False))
            numbers = np.array(self.values, dtype=np.float64)
        except (ValueError, TypeError, OverflowError):
            return None
        return numbers if numbers.ndim == 1 else None
