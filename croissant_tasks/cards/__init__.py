"""JSON-LD in and out with source positions; typed, immutable views; freezing."""
