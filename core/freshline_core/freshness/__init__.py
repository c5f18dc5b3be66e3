"""How fresh evidence is, how fast changes arrive, and which stage is late."""
