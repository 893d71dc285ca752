"""What `time` and `group` cost, and whether the widths and sums that they give are right."""
