"""The one place that downloads."""
