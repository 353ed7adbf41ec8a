"""Looking into a model: the gradient checker, `watch`, and the search for the first NaN."""
