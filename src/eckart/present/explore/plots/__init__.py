"""What each of the linked plots shows, as a `Scene`."""
