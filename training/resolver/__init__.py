"""Descriptions to train resolvers on, their training and their evaluation."""
