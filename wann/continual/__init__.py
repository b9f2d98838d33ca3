"""Continual learning by elastic weight consolidation (EWC), with growth, on any topology."""
