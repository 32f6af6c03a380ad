"""Cards: loading, finding, hashing, comparing and editing them."""
