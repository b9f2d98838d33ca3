"""Making up training rows: mixed ones that a teacher labels, and distorted images."""
