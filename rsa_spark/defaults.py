"""Defaults that the command line shows, kept apart from the modules that are slow to import."""

DEFAULT_MODEL = "standard"
DEFAULT_DEVICE = "cpu"
DEFAULT_SCALE = "tien-theoretical"
DEFAULT_THRESHOLD = 0.25
DEFAULT_MAX_REJECTS = 0.05
