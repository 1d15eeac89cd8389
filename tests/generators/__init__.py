"""Generators of the files in screenshots/ and docs/. The Makefile runs them."""
