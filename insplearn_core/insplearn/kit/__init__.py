"""For plugin authors: a package to start from, checks to pass, and a one-line featurizer."""
