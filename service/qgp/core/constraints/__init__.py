"""What a user knows of y: that it rises or falls with some columns, or accumulates over an exposure."""
