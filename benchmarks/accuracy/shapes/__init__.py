"""What `increasing`, `decreasing` and `exposure` cost and gain."""
