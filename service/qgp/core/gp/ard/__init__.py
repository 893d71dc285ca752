"""The paper's GP: one stationary kernel with a length per column (ARD), tuned by maximum likelihood."""
