"""This package detects what is so on this machine, and reads saved machines and bundles."""
