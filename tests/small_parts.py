"""Makes a table of a few rows take the way of one with millions."""

from contextlib import contextmanager

import pytest

from croissant_tasks.tables import cells, lenient_csv, lookup, parts, reader, spool


@contextmanager
def small_parts():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(spool, "_BYTES_IN_MEMORY", 30)
        patch.setattr(reader, "_JSON_BLOCK_BYTES", 20)
        patch.setattr(reader, "_CSV_BLOCK_BYTES", 9)
        patch.setattr(lenient_csv, "_ROWS_IN_PART", 2)
        patch.setattr(lookup, "_IDS_IN_BUCKET", 7)
        patch.setattr(lookup, "_IDS_IN_STEP", 5)
        for module in (parts, cells, reader):
            patch.setattr(module, "STEP", 3)
        yield
