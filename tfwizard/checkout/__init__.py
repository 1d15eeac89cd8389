"""A source tree: what it supports, its rc files, its git repository, its patches and its identity."""
