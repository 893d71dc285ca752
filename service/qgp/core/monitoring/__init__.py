"""Whether outcomes still follow a model, and what an update does when they do not."""
