"""What changed between two logs."""
