"""This package keeps finished builds: their records, where they lie, and whether they are still as they were made."""
