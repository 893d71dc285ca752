"""The experiments of Quadrianto et al. (ICDM 2009), run again."""
