"""Which requests are let in: keys, origins and the memory budget."""
