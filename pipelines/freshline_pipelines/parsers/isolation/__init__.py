"""Child processes in which a reader may hang, crash or swell."""
