"""How background work runs: in loops, with each tenant's failures kept to itself."""
