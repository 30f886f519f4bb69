"""How good a model is: predictions beside labels, cross-validation, metrics and the report."""
