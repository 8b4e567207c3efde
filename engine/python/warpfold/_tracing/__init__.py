"""From a Python function to an operator and its derivatives, for any framework.

A framework's front end replays the function's operations on `values`, whose elements are nodes of
a `graph`. `lowering` finds the axes that must be unrolled, and makes a `program` of the result.
`text` writes that as an operator's source, and `launch` calls the engine with it.
"""
