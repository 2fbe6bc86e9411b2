"""Compiled primitives that give the same bits on every CPU.

They use only + - * /, square roots and fused multiply-add, which IEEE 754 defines exactly, in a
fixed order. Vectors and threads divide the outputs among them and never split a sum.
"""
