"""Executing and rendering the book. Notebooks import :mod:`diseasecourse.book.chapter`."""
