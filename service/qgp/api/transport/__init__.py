"""Bytes in and out: connections, media types, bodies and their encodings."""
