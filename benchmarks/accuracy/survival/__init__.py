"""`auto` with `event`: on simulated durations, and beside survival libraries on public tables."""
