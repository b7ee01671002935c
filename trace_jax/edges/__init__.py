"""From a model's evidence to called edges."""
