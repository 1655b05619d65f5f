"""What each plot shows, as plain records. Nothing here imports a drawing library."""
