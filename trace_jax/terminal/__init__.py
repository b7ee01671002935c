"""What a person at a terminal sees: errors, progress, safe text, and how a command ends."""
