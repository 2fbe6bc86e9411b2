"""The code that Numba compiles. Nothing here checks bounds: its callers do."""
