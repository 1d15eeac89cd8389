"""What this computer has. One probe a file; `detect` runs them side by side."""
