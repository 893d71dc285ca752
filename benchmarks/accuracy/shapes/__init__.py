"""What `increasing`, `decreasing` and `exposure` cost and gain, and how smooth centile curves are."""
