"""Finished builds: their records, where they are kept, and whether they are still as they were made."""
