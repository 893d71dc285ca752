"""The parts of a model's answers: reading a question, and each kind of reply."""
