"""What each mechanism of `auto` gains, and what it costs."""
