"""The model language and its one evaluator: the learned kind of handler."""
