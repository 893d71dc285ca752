"""What each column is, and how it becomes a method's inputs."""
