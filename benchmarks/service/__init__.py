"""Speed, memory and endurance of a running server."""
