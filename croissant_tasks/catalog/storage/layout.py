"""Re-exports a name from `catalog.layout`."""

from ..layout import stored_name as stored_name
