"""The routes, and what they share: reading a request, running its work and describing it."""
