"""Turn facts and answers into values, a plan and findings, without touching a file, a process or the environment."""
