"""The mathematics, in numpy and scipy. Nothing here knows of HTTP, files or settings."""
