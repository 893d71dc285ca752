"""The three models of Quadrianto et al. (ICDM 2009). docs/paper-models.md maps its symbols to these names."""
