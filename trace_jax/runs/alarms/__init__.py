"""What `floods`, `suppress` and `explain` by time share: a run's events as alarms on a network of devices."""
