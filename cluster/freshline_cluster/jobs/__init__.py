"""Large work, as Ray Data and Ray jobs."""
