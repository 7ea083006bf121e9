"""The bundle: a folder that serves one environment."""
