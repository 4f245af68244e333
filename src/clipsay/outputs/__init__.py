"""Results as text and files. `formats.py` has the table of formats, and says how to add one."""
