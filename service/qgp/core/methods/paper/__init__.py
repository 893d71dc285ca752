"""The three models of Quadrianto et al. (ICDM 2009), as docs/paper-models.md describes them."""
