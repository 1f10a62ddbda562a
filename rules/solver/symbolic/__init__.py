"""Python's meaning of an expression, as Z3 terms.

The translation is exact where it can be and otherwise allows *more* than Python does, never less. So "unsatisfiable" is
a proof, while a model is only a candidate that the plain evaluator has to confirm.
"""
