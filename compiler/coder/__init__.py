"""The model as coder: the loop, its prompt, the guard on its replies, and the checks on each attempt."""
