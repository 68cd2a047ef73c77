"""Fitted models as JSON. Each file here writes one part and reads it back, but for `loading`.

That one knows the estimators, which in turn call `writing`.
"""
