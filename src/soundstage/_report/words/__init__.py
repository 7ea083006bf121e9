"""The model's rules in plain words.

A phrase is text in which whatever was captured stands between two marks, to be shown as code and never as markup.
"""
