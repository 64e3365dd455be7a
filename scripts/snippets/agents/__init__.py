"""Small agents with no tracing of their own. The check puts the manual's snippet in front of each.

They take the model's address from MODEL_URL. No vendor's key variable is set, so no vendor's exporter can start.
"""
