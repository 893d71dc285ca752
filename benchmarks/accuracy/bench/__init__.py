"""`auto` beside the quantile models that people use today."""
