"""Raw system logs: where their times and fields are, their entries, and their messages' templates."""
