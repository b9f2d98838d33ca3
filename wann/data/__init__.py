"""Labelled data: the `Dataset` type and the named data sets."""
