"""What a route does with a request that was let in: read its body, and run its work in a thread."""
