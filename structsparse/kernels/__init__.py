"""The compiled inner loops. They return scalars and run for a bounded time, so Ctrl-C gets through."""
