"""Bundles, which hold all that a build downloads: making one, checking it, and building from it."""
