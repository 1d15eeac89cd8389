"""What a source tree supports, read from its own files."""
