"""Intrinsic dimension: how many variables a data set really has (chapter 7)."""
