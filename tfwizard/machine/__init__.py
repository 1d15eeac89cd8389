"""What this computer has. Each file probes one subject, and `detect` runs the probes in parallel."""
