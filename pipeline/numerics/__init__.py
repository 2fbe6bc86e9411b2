"""Primitives that give the same bits on every CPU, and all the tuning.

They use only + - * /, square roots and fused multiply-add, which IEEE 754 defines exactly, in a
fixed order. Vectors and threads divide the outputs among them and never split a sum.

The files here are plain Python, and import Numba only when they first run something in kernels/.
"""
