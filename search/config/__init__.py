"""Experiment configs: their schema, and reading them from YAML."""
